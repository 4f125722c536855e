// Workers, shutdown and fork. Nothing here is timed: tests wait for each other's steps.
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "cpp/batches.h"
#include "support/throws.h"

namespace feedline::test {
namespace {

/// A source whose reads get through only once `count` of them are under way at the same time.
FunctionSource meeting_of(int count, Counter& arrived) {
  return numbers(1000, [count, &arrived](std::int64_t /*index*/) {
    arrived.add();
    if (!arrived.reaches(count)) throw DataError("too few threads came");
  });
}

/// A source whose sample `slow` is read only once `released` has been added to.
FunctionSource stalling_at(std::int64_t slow, Counter& released) {
  return numbers(8, [slow, &released](std::int64_t index) {
    if (index == slow && !released.reaches(1)) throw DataError("it was never released");
  });
}

// These see the workers from inside the source, so they allow no reading threads.
TEST(Workers, AllShareTheFirstBatchEvenIfTheyOutnumberTheCores) {
  const int cores = static_cast<int>(std::thread::hardware_concurrency());
  for (const int threads : {2, cores, cores + 5}) {
    Counter arrived;
    Loader loader(meeting_of(threads, arrived), {},
                  {.batch_size = threads, .threads = threads, .prefetch = 1, .reads_in_flight = 0});
    EXPECT_NO_THROW(loader.peek()) << threads;
  }
}

TEST(Workers, OfTwoLoadersAllRunAtOnce) {
  Counter arrived;
  Loader first(meeting_of(7, arrived), {}, {.batch_size = 8, .threads = 4, .reads_in_flight = 0});
  Loader second(meeting_of(7, arrived), {}, {.batch_size = 8, .threads = 3, .reads_in_flight = 0});
  EXPECT_NO_THROW(first.peek());
  EXPECT_NO_THROW(second.peek());
}

TEST(Workers, AreNoMoreThanAskedFor) {
  std::atomic<int> busy = 0;
  const auto count_in = [&](std::int64_t /*index*/) {
    EXPECT_LE(++busy, 2);
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    --busy;
  };
  const Loader crowd(numbers(100), {}, {.batch_size = 8, .threads = 8});
  Loader loader(numbers(100, count_in), {}, {.batch_size = 8, .threads = 2, .reads_in_flight = 0});
  EXPECT_EQ(rows_of(loader).size(), 100);
  EXPECT_EQ(loader.stats().threads, 2);
}

TEST(Workers, PassASlowSampleAndBatchesStillComeInOrder) {
  Counter others;
  const auto wait_for_the_rest = [&](std::int64_t index) {
    if (index > 0) return others.add();
    EXPECT_TRUE(others.reaches(11));
  };
  Loader loader(numbers(12, wait_for_the_rest), {}, {.batch_size = 4, .threads = 2, .prefetch = 3});
  EXPECT_EQ(indices_of(rows_of(loader)), counting(0, 12));
}

TEST(Waiting, TimesOutWithoutLosingTheBatch) {
  Counter released;
  Epoch epoch = Loader(stalling_at(0, released), {}, {.batch_size = 2}).epoch();
  EXPECT_FALSE(epoch.wait_for(std::chrono::milliseconds(5)));
  released.add();
  EXPECT_TRUE(epoch.wait_for(std::chrono::nanoseconds::max()));
  EXPECT_EQ(epoch.next().value().indices()[0], 0);
}

TEST(Shutdown, AtAnyPointOfAnEpochLeavesNoWorkerWithTheSource) {
  for (int round = 0; round < 60; ++round) {
    auto source = std::make_shared<FunctionSource>(pictures(24));
    {
      Loader loader(source, training_ops(), {.batch_size = 4, .threads = 1 + round % 4});
      take_batches(loader, round % 7);
      if (round % 3 == 0) loader.set_epoch(round);
    }
    ASSERT_EQ(source.use_count(), 1);
  }
}

TEST(Shutdown, FromAnotherThreadWakesTheConsumerBeforeTheWorkersStop) {
  Counter released;
  Loader loader(stalling_at(2, released), {}, {.batch_size = 2, .threads = 2});
  Epoch epoch = loader.epoch();
  const Batch held = epoch.next().value();
  const std::jthread closer([&] { loader.close(); });
  EXPECT_REFUSED(Error, "closed", epoch.next());
  released.add();
  loader.close();
  EXPECT_REFUSED(Error, "closed", loader.epoch());
  EXPECT_REFUSED(Error, "closed", loader.peek());
  EXPECT_EQ(loader.state_dict().cursor, 2);
  EXPECT_EQ(values_of<std::int64_t>(held["label"]), (Indices{0, 1}));
}

TEST(OtherThreads, MayLookAtALoaderAndDropItsBatchesWhileItRuns) {
  Loader loader(numbers(400), {}, {.batch_size = 4, .threads = 3});
  const std::jthread observer([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      EXPECT_EQ(loader.state_dict().cursor % 4, 0);
      EXPECT_LE(loader.stats().samples, 400);
      loader.trim();
      std::this_thread::yield();
    }
  });
  std::jthread checker;
  std::int64_t first = 0;
  for (const Batch& batch : loader.epoch()) {
    checker = std::jthread([batch, first] {
      EXPECT_EQ(values_of<std::int64_t>(batch["label"]), counting(first, first + 4));
    });
    first += 4;
  }
  EXPECT_EQ(first, 400);
}

TEST(Fork, TheChildGetsClearErrorsAndTheParentGoesOn) {
  std::optional<Loader> loader(std::in_place, numbers(12), std::vector<AnyOp>(),
                               LoaderOptions{.batch_size = 4});
  std::optional<Epoch> epoch = loader->epoch();
  std::optional<Batch> held = epoch->next();
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    alarm(120);
    EXPECT_REFUSED(Error, "fork", epoch->next());
    EXPECT_REFUSED(Error, "fork", loader->epoch());
    EXPECT_REFUSED(Error, "fork", loader->state_dict());
    EXPECT_REFUSED(Error, "fork", Loader(numbers(4), {}, {.batch_size = 1}));
    EXPECT_EQ(values_of<std::int64_t>((*held)["label"]), counting(0, 4));
    loader->close();
    held.reset();
    epoch.reset();
    loader.reset();
    _exit(HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(indices_of(rows_of(epoch->next().value())), counting(4, 8));
}

}  // namespace
}  // namespace feedline::test
