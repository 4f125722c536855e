// A loader as its consumer sees it: passes, peeking, prefetch, errors and options.
#include <gmock/gmock.h>

#include "cpp/batches.h"
#include "support/environment.h"
#include "support/throws.h"

namespace feedline::test {
namespace {

Loader three_batches() {
  return {numbers(12), {}, {.batch_size = 4, .shuffle = true, .seed = 7}};
}

Rows epoch_number(int epoch) {
  Loader loader = three_batches();
  loader.set_epoch(epoch);
  return rows_of(loader);
}

TEST(Iteration, FollowsTheSourceAndEndsWithAShortBatch) {
  Loader loader(numbers(5), {}, {.batch_size = 3});
  EXPECT_EQ(loader.size(), 2);
  std::vector<Indices> labels;
  for (const Batch& batch : loader.epoch()) {
    EXPECT_THAT(batch.names(), testing::ElementsAre("label", "valid"));
    labels.push_back(values_of<std::int64_t>(batch["label"]));
  }
  EXPECT_EQ(labels, (std::vector<Indices>{{0, 1, 2}, {3, 4}}));
}

TEST(Iteration, MovesOnAfterAnAbandonedPassButNotAfterAnUnstartedOne) {
  Loader loader = three_batches();
  loader.epoch();
  EXPECT_EQ(rows_of(loader), epoch_number(0));
  take_batches(loader, 1);
  EXPECT_EQ(rows_of(loader), epoch_number(2));
}

Loader one_of_two_ranks() {
  return {
      numbers(12), {}, {.batch_size = 2, .shuffle = true, .seed = 7, .rank = 0, .world_size = 2}};
}

TEST(Iteration, AmongRanksIsNotMovedOnByALookAtTheFirstBatch) {
  Loader looked_at = one_of_two_ranks();
  Loader untouched = one_of_two_ranks();
  for (int epoch = 0; epoch < 3; ++epoch) {
    take_batches(looked_at, 1);
    EXPECT_EQ(looked_at.next_epoch(), epoch);
    EXPECT_EQ(rows_of(looked_at), rows_of(untouched));
  }
}

TEST(Iteration, AmongRanksNeedsItsEpochNamedAfterAnAbandonedOne) {
  Loader loader = one_of_two_ranks();
  take_batches(loader, 2);
  EXPECT_REFUSED(ConfigError, "set_epoch", rows_of(loader));
  loader.set_epoch(1);
  EXPECT_EQ(rows_of(loader).size(), 6);
  take_batches(loader, 1);
  take_batches(loader, 1);
  EXPECT_REFUSED(ConfigError, "set_epoch", rows_of(loader));
}

TEST(Iteration, IsReplacedByANewerOneOrByARestore) {
  Loader loader = three_batches();
  Epoch older = loader.epoch();
  older.next();
  Epoch newer = loader.epoch();
  newer.next();
  EXPECT_REFUSED(Error, "replaced", older.next());
  EXPECT_TRUE(newer.next());
  loader.load_state_dict(loader.state_dict());
  EXPECT_REFUSED(Error, "replaced", newer.next());
  EXPECT_EQ(rows_of(loader).size(), 4);
}

TEST(Iteration, PinnedToARestoredFinishedEpochYieldsNothing) {
  Loader finished = three_batches();
  rows_of(finished);
  Loader loader = three_batches();
  loader.load_state_dict(finished.state_dict());
  loader.set_epoch(0);
  EXPECT_FALSE(loader.peek());
  EXPECT_EQ(rows_of(loader), Rows());
  EXPECT_EQ(rows_of(loader), epoch_number(1));
}

TEST(Iteration, GoesOnAfterARefusedState) {
  Loader loader = three_batches();
  Epoch epoch = loader.epoch();
  epoch.next();
  LoaderState foreign = loader.state_dict();
  foreign.seed = 1;
  EXPECT_REFUSED(ConfigError, "seed", loader.load_state_dict(foreign));
  EXPECT_EQ(rows_of(epoch.next().value())[0], epoch_number(0)[4]);
}

TEST(Peek, ShowsTheNextBatchAndChangesNothing) {
  Loader loader = three_batches();
  Epoch epoch = loader.epoch();
  for (int step = 0; step < 3; ++step) {
    const LoaderState before = loader.state_dict();
    const Rows peeked = rows_of(loader.peek().value());
    EXPECT_EQ(loader.state_dict(), before);
    EXPECT_EQ(rows_of(epoch.next().value()), peeked);
  }
  EXPECT_EQ(rows_of(loader.peek().value())[0], epoch_number(1)[0]);
  EXPECT_EQ(loader.stats().batches, 3);
  EXPECT_EQ(loader.stats().samples, 12);
}

TEST(Peek, GivesABatchThatIsTheCallersToChange) {
  Loader loader(numbers(2), {}, {.batch_size = 2});
  const Batch peeked = loader.peek().value();
  *static_cast<std::int64_t*>(peeked["label"].raw_data()) = 99;
  EXPECT_EQ(values_of<std::int64_t>(loader.epoch().next().value()["label"]), (Indices{0, 1}));
}

TEST(Prefetch, RunsIntoTheNextEpochAndReadsNothingTwice) {
  Counter reads;
  Loader loader(numbers(4, [&](std::int64_t /*index*/) { reads.add(); }), {},
                {.batch_size = 2, .prefetch = 3, .reads_in_flight = 0});
  EXPECT_TRUE(reads.reaches(6));
  EXPECT_EQ(loader.state_dict().cursor, 0);
  for (int epoch = 0; epoch < 5; ++epoch) {
    loader.set_epoch(epoch);
    rows_of(loader);
  }
  EXPECT_TRUE(reads.reaches(5 * 4 + 6));
  loader.close();
  EXPECT_EQ(reads.value(), 5 * 4 + 6);
}

TEST(Prefetch, IsDiscardedWhenAnotherEpochComesNext) {
  Loader loader = three_batches();
  for (const int epoch : {0, 0, 5, 4, 4, 9}) {
    loader.peek();
    loader.set_epoch(epoch);
    EXPECT_EQ(rows_of(loader), epoch_number(epoch)) << epoch;
  }
}

TEST(Prefetch, DiscardsErrorsWithTheirBatches) {
  const auto fail_at_first = [](std::int64_t index) {
    if (index == 0) throw DataError("bad");
  };
  Loader loader(numbers(4, fail_at_first), {}, {.batch_size = 2});
  EXPECT_REFUSED(DataError, "bad", loader.peek());
  LoaderState state = loader.state_dict();
  state.cursor = 2;
  loader.load_state_dict(state);
  EXPECT_EQ(indices_of(rows_of(loader)), (Indices{2, 3}));
}

TEST(DataErrors, NameTheFirstBadRowAndConsumeTheirBatch) {
  const auto fail_some = [](std::int64_t index) {
    if (index == 5 || index == 6) throw std::runtime_error("disk on fire");
    if (index == 13) throw DataError("it is torn");
  };
  for (const int threads : {1, 7}) {
    Loader loader(numbers(14, fail_some), {}, {.batch_size = 4, .threads = threads});
    for (int pass = 0; pass < 2; ++pass) {
      Epoch epoch = loader.epoch();
      EXPECT_EQ(indices_of(rows_of(epoch.next().value())), counting(0, 4));
      try {
        epoch.next();
        ADD_FAILURE() << "nothing was thrown";
      } catch (const DataError& error) {
        EXPECT_EQ(error.name(), "row-5");
        EXPECT_EQ(error.index(), 5);
        EXPECT_EQ(error.cause(), "disk on fire (and 1 more in this batch)");
        EXPECT_REFUSED(std::runtime_error, "disk on fire", std::rethrow_if_nested(error));
      }
      EXPECT_EQ(loader.state_dict().cursor, 8);
      EXPECT_EQ(indices_of(rows_of(epoch.next().value())), counting(8, 12));
      EXPECT_REFUSED(DataError, "it is torn", epoch.next());
      EXPECT_FALSE(epoch.next());
    }
  }
}

TEST(DataErrors, AreNotForALackOfMemoryWhichLosesNoBatch) {
  std::atomic<bool> is_short = true;
  const auto fail_one = [&](std::int64_t index) {
    if (index == 1 && is_short) throw std::bad_alloc();
  };
  Loader loader(numbers(8, fail_one), {}, {.batch_size = 4, .on_error = "replace"});
  Epoch epoch = loader.epoch();
  EXPECT_REFUSED(DeviceError, "row-1 (sample 1): there is not enough memory", epoch.next());
  is_short = false;
  EXPECT_EQ(indices_of(rows_of(epoch.next().value())), counting(0, 4));
  EXPECT_TRUE(loader.errors().empty());
}

TEST(DataErrors, ComeFromWhateverASourceThrows) {
  struct Odd {};
  EXPECT_REFUSED(DataError, "no std::exception",
                 load_one(numbers(1, [](std::int64_t /*index*/) { throw Odd(); })));
}

TEST(DataErrors, NameTheOpToAddWhenSizesDiffer) {
  EXPECT_REFUSED(DataError, "Resize", Loader(pictures(2), {}, {.batch_size = 2}).peek());
}

TEST(Options, WrongOnesAreRefusedAtConstruction) {
  const auto make = [](const LoaderOptions& options) { Loader(numbers(4), {}, options); };
  EXPECT_REFUSED(ConfigError, "batch_size", make({}));
  EXPECT_REFUSED(ConfigError, "global", make({.batch_size = 1, .shuffle = "false"}));
  EXPECT_REFUSED(ConfigError, "drop", make({.batch_size = 1, .last_batch = "keep"}));
  EXPECT_REFUSED(ConfigError, "gpu0", make({.batch_size = 1, .device = "gpu0"}));
  EXPECT_REFUSED(ConfigError, "NHWC", make({.batch_size = 1, .layout = "HWC"}));
  EXPECT_REFUSED(ConfigError, "threads", make({.batch_size = 1, .threads = 0}));
  EXPECT_REFUSED(ConfigError, "prefetch", make({.batch_size = 1, .prefetch = -1}));
  EXPECT_REFUSED(ConfigError, "null", AnySource(std::shared_ptr<Source>()));
}

TEST(Options, WithoutAGpuCudaIsADeviceErrorAndAutoIsTheCpu) {
  if (!devices().empty()) GTEST_SKIP() << "this machine has a GPU";
  EXPECT_THROW(Loader(numbers(4), {}, {.batch_size = 1, .device = "cuda"}), DeviceError);
  EXPECT_EQ(Loader(numbers(4), {}, {.batch_size = 1, .device = "auto"}).device().name(), "cpu");
}

TEST(Batches, RefuseAWrongNameOrType) {
  const Batch batch = load_one(numbers(1));
  EXPECT_FALSE(batch.contains("labels"));
  EXPECT_REFUSED(ConfigError, "labels", batch["labels"]);
  EXPECT_REFUSED(ConfigError, "int64", batch["label"].data<float>());
  EXPECT_REFUSED(ConfigError, "label", batch.strings("label"));
}

}  // namespace
}  // namespace feedline::test
