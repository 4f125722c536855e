// Slow reads, mostly through whole loaders.
#include <gmock/gmock.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "cpp/batches.h"
#include "feedline/detail/waiting.h"
#include "runtime/reading/read_pool.h"

namespace feedline::test {
namespace {

using std::chrono::milliseconds;

/// Waits as for a server that never answers.
[[noreturn]] void wait_until_stopped() {
  while (!detail::ContextScope::current().stop_token().stop_requested())
    std::this_thread::sleep_for(milliseconds(1));
  throw StorageError("stopped");
}

FunctionSource slowed(const FunctionSource& source, const ReadHook& before) {
  return {source.size(), source.schema(), [source, before](std::int64_t index, Sample& sample) {
            before(index);
            source.read(index, sample);
          }};
}

TEST(Reading, ChangesNoBatchWhicheverReadsAreSlow) {
  const LoaderOptions options = {.batch_size = 7, .shuffle = true};
  Loader plain(pictures(200), training_ops(), options);
  const std::vector<Rows> expected = {rows_of(plain), rows_of(plain)};
  for (const int reads_in_flight : {0, 1, 64}) {
    LoaderOptions slow_options = options;
    slow_options.reads_in_flight = reads_in_flight;
    slow_options.read_ahead = reads_in_flight == 1 ? 0 : 50'000;
    const auto uneven = [](std::int64_t index) {
      if (index % 7 == 0) std::this_thread::sleep_for(milliseconds(index % 5));
    };
    Loader slow(
        SlowSource(slowed(pictures(200), uneven), [](auto index) { return index % 3 == 0; }),
        training_ops(), slow_options);
    EXPECT_EQ(rows_of(slow), expected[0]) << reads_in_flight;
    EXPECT_EQ(rows_of(slow), expected[1]) << reads_in_flight;
  }
}

TEST(Reading, KeepsManyMoreReadsInFlightThanThereAreWorkers) {
  Counter waiting;
  const auto meet = [&](std::int64_t /*index*/) {
    waiting.add();
    if (!waiting.reaches(100)) throw DataError("too few reads came at once");
  };
  Loader loader(SlowSource(numbers(400, meet)), {},
                {.batch_size = 8, .threads = 1, .reads_in_flight = 128});
  EXPECT_EQ(indices_of(rows_of(loader)), counting(0, 400));
}

TEST(Reading, EndsTheThreadsOfAStallWhileReadsTrickleOn) {
  static std::atomic<int> readers = 0;
  struct Reader {
    Reader() { ++readers; }
    ~Reader() { --readers; }
  };
  Counter waiting;
  const FunctionSource source = numbers(1, [&](std::int64_t /*index*/) {
    thread_local const Reader reader;
    waiting.add();
    if (!waiting.reaches(16)) throw DataError("too few reads came at once");
  });
  // A loader would begin its reads in bursts.
  const Gauges gauges;
  const auto pool = std::make_shared<ReadPool>(source, 16, 1'000'000'000, gauges);
  const auto read = [&] { pool->start(pool->make_read(0), Need::kNow, pool->stop_token()); };
  for (int stalled = 0; stalled < 16; ++stalled) read();
  EXPECT_TRUE(waiting.reaches(16));
  for (int step = 0; step < 3000 && readers > 8; ++step) {
    read();
    std::this_thread::sleep_for(milliseconds(20));
  }
  EXPECT_LE(readers, 8);
  pool->close();
}

TEST(Reading, NoticesAReadThatBlocksWithoutWarning) {
  std::atomic<int> by_workers = 0;
  const auto sleep = [](std::int64_t /*index*/) { std::this_thread::sleep_for(milliseconds(2)); };
  const auto count = [&](std::int64_t /*index*/) {
    ++by_workers;
    return false;
  };
  Loader loader(SlowSource(numbers(300, sleep), count), {}, {.batch_size = 10, .threads = 2});
  rows_of(loader);
  EXPECT_LE(by_workers, 30);  // Each thread that takes a turn at the work may need a few.
}

TEST(Reading, GivesReadsBackToTheWorkersOnceTheyAreQuick) {
  std::atomic<std::int64_t> last_by_a_worker = 0;
  const auto slow_at_first = [&](std::int64_t index) {
    last_by_a_worker = std::max(index, last_by_a_worker.load());
    return index < 10;
  };
  Loader loader(SlowSource(numbers(300'000), slow_at_first), {},
                {.batch_size = 1000, .threads = 1, .reads_in_flight = 1, .read_ahead = "1MB"});
  for (const Batch& batch : loader.epoch()) {
    if (last_by_a_worker > 2000) return;
    ASSERT_EQ(batch.size(), 1000);
  }
  FAIL() << "no worker read again";
}

TEST(Reading, ReadsOnPastAStallButOnlyWithinItsBudget) {
  constexpr int kBytes = 100'000;
  Counter reads;
  const FunctionSource source(10'000, {Field::bytes("bytes")},
                              [&](std::int64_t index, Sample& sample) {
                                if (index == 0) wait_until_stopped();
                                sample[0].set_bytes(std::string(kBytes, 'x'));
                                reads.add();
                              });
  Loader loader(SlowSource(source), {},
                {.batch_size = 2, .prefetch = 2, .reads_in_flight = 4, .read_ahead = 100 * kBytes});
  ASSERT_TRUE(reads.reaches(90));
  std::this_thread::sleep_for(milliseconds(200));
  EXPECT_LE(reads.value(), 100 + 2 * 2 + 4);
  EXPECT_GE(loader.stats().read_ahead_bytes, 80 * kBytes);
}

TEST(Reading, KeepsToItsBudgetWhenTheWorkersOvertakeTheReads) {
  constexpr int kBytes = 10'000;
  const FunctionSource source(400, {Field::bytes("bytes")},
                              [](std::int64_t /*index*/, Sample& sample) {
                                std::this_thread::sleep_for(milliseconds(1));
                                sample[0].set_bytes(std::string(kBytes, 'x'));
                              });
  Loader loader(SlowSource(source), {},
                {.batch_size = 4, .prefetch = 3, .reads_in_flight = 2, .read_ahead = 20 * kBytes});
  for (Epoch epoch = loader.epoch(); epoch.next();) {
    ASSERT_LE(loader.stats().read_ahead_bytes, 60 * kBytes);  // The ring's rows come on top.
  }
}

TEST(Reading, ReadsThatNeverEndHoldUpNeitherARestartNorTheClose) {
  Counter stuck;
  const auto first_half_is_gone = [&](std::int64_t index) {
    if (index >= 50) return;
    stuck.add();
    wait_until_stopped();
  };
  Loader loader(SlowSource(numbers(100, first_half_is_gone)), {}, {.batch_size = 5});
  ASSERT_TRUE(stuck.reaches(15));
  LoaderState state = loader.state_dict();
  state.cursor = 50;
  loader.load_state_dict(state);
  EXPECT_EQ(indices_of(take_batches(loader, 2)), counting(50, 60));
  loader.close();
}

TEST(Reading, AnOutageSkipsAndReplacesNothing) {
  std::atomic<bool> is_down = true;
  const auto fail = [&](std::int64_t index) {
    if (index == 6 && is_down) throw StorageError("the server is down");
  };
  Loader loader(SlowSource(numbers(12, fail)), {}, {.batch_size = 4, .on_error = "replace"});
  Epoch epoch = loader.epoch();
  EXPECT_EQ(indices_of(rows_of(epoch.next().value())), counting(0, 4));
  EXPECT_THAT([&] { epoch.next(); }, testing::ThrowsMessage<StorageError>(testing::HasSubstr(
                                         "row-6 (sample 6): the server is down")));
  is_down = false;
  EXPECT_EQ(indices_of(rows_of(epoch.next().value())), counting(4, 8));
  EXPECT_TRUE(loader.errors().empty());
}

TEST(Reading, ASlowBadSampleIsRaisedAtItsBatchOrReplaced) {
  const auto fail = [](std::int64_t index) {
    if (index == 6) throw DataError("it is bad");
  };
  Loader raising(SlowSource(numbers(12, fail)), {}, {.batch_size = 4});
  Epoch epoch = raising.epoch();
  epoch.next();
  EXPECT_THAT([&] { epoch.next(); },
              testing::ThrowsMessage<DataError>(testing::HasSubstr("row-6")));
  EXPECT_EQ(indices_of(rows_of(epoch.next().value())), counting(8, 12));

  const WarningHandler previous = set_warning_handler([](const std::string& /*message*/) {});
  Loader replacing(SlowSource(numbers(12, fail)), {}, {.batch_size = 4, .on_error = "replace"});
  EXPECT_EQ(indices_of(rows_of(replacing)).size(), 11);
  set_warning_handler(previous);
}

TEST(Reading, SurvivesRestartsAndClosesAtAnyMoment) {
  Rng rng(1);
  const auto jitter = [](std::int64_t index) {
    std::this_thread::sleep_for(std::chrono::microseconds(index * 37 % 300));
  };
  for (int round = 0; round < 30; ++round) {
    Loader loader(SlowSource(numbers(500, jitter), [](auto index) { return index % 2 == 0; }), {},
                  {.batch_size = 5, .threads = 1 + round % 3});
    LoaderState state = loader.state_dict();
    for (int jump = 0; jump < 5; ++jump) {
      state.cursor = rng.integer(0, 400);
      loader.load_state_dict(state);
      const std::int64_t batches = rng.integer(0, 3);
      ASSERT_EQ(indices_of(take_batches(loader, batches)),
                counting(state.cursor, state.cursor + 5 * batches));
    }
  }
}

}  // namespace
}  // namespace feedline::test
