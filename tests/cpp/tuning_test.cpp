// The rules by which a loader adapts and diagnoses, on a clock of the tests' own.
#include "runtime/tuning/tuners.h"

#include <gtest/gtest.h>

#include "runtime/reading/read_pace.h"
#include "runtime/stats/monitor.h"

namespace feedline::test {
namespace {

using std::chrono::milliseconds;

constexpr Clock::time_point kStart = Clock::time_point(std::chrono::hours(5));

/// After three seconds in which each of `in_flight` reads took `latency`.
ReadPace pace_after(milliseconds latency, int in_flight, std::size_t budget = 1 << 30) {
  ReadPace pace(256, budget);
  pace.set_demand(2000);
  pace.advance(kStart, 0, {});
  for (milliseconds time = latency; time < milliseconds(3000); time += latency) {
    pace.advance(kStart + time, in_flight, latency);
    for (int read = 0; read < in_flight; ++read) pace.count_read(latency, 100'000);
  }
  return pace;
}

TEST(ReadPace, FollowsTheLatency) {
  EXPECT_EQ(pace_after(milliseconds(1), 4).in_flight(), 16);
  EXPECT_NEAR(pace_after(milliseconds(20), 16).in_flight(), 80, 4);
  EXPECT_NEAR(pace_after(milliseconds(20), 16).samples_ahead(), 80, 1);
  EXPECT_EQ(pace_after(milliseconds(200), 16).in_flight(), 256);
}

TEST(ReadPace, StartsWithManyAndAddsOnlyWhatTheWaitCallsFor) {
  ReadPace pace(256, 1 << 30);
  pace.set_demand(1000);
  pace.advance(kStart, 0, {});
  EXPECT_EQ(pace.in_flight(), 64);
  pace.advance(kStart + milliseconds(20), 64, milliseconds(20));
  EXPECT_EQ(pace.in_flight(), 64);
  pace.advance(kStart + milliseconds(100), 64, milliseconds(100));
  EXPECT_NEAR(pace.in_flight(), 200, 1);
}

TEST(ReadPace, RemembersAStallAndKeepsToItsBudget) {
  ReadPace pace = pace_after(milliseconds(1), 4);
  pace.advance(kStart + milliseconds(3000), 1, milliseconds(500));
  pace.advance(kStart + milliseconds(8000), 0, {});
  EXPECT_GT(pace.samples_ahead(), 1500);

  const ReadPace frugal = pace_after(milliseconds(200), 16, 1'100'000);
  EXPECT_EQ(frugal.in_flight(), 10);
  EXPECT_EQ(frugal.samples_ahead(), 10);
}

TEST(ThreadTuner, UsesAsFewAsKeepUpAndAllWhenBehind) {
  ThreadTuner tuner(32);
  Clock::time_point now = kStart;
  const auto after = [&](int step, bool is_ahead) {
    return tuner.choose(now += milliseconds(step), milliseconds(390), is_ahead);
  };
  after(100, false);
  EXPECT_EQ(after(100, true), 6);
  EXPECT_EQ(after(100, false), 32);
  EXPECT_EQ(after(60'000, true), 4);  // A pause.
  EXPECT_EQ(after(50, true), 12);
}

class Depth : public testing::Test {
 protected:
  /// The slots added over so many batches.
  int take(int batches, int step, int wait, bool full) {
    int added = 0;
    for (; batches > 0; --batches) {
      added += tuner_.observe(now_ += milliseconds(step + wait), milliseconds(wait), full);
    }
    return added;
  }

 private:
  DepthTuner tuner_;
  Clock::time_point now_ = kStart;
};

TEST_F(Depth, GrowsByWhatAHiccupCost) {
  EXPECT_EQ(take(5, 10, 30, false) + take(20, 10, 0, true), 0);  // The start is no hiccup.
  EXPECT_EQ(take(1, 10, 35, false) + take(3, 10, 0, false) + take(5, 10, 0, true), 4);
}

TEST_F(Depth, StaysWhenOnlyPausesFillTheRing) {
  for (int epoch = 0; epoch < 10; ++epoch) {
    EXPECT_EQ(take(50, 10, 5, false) + take(1, 5000, 0, true), 0);
  }
}

TEST(Monitor, WarnsOnceAfterLongStarvationAndForgetsOldWaits) {
  Monitor monitor([] { return Vitals(); });
  Clock::time_point now = kStart;
  const auto warnings_in = [&](int steps, int wait) {
    int warnings = 0;
    for (; steps > 0; --steps) {
      monitor.count_wait(now, now + milliseconds(wait));
      now += milliseconds(wait);
      warnings += monitor.count_delivery(now, 1, 0) ? 1 : 0;
      now += milliseconds(100);
    }
    return warnings;
  };
  EXPECT_EQ(warnings_in(600, 5) + warnings_in(1, 60'000) + warnings_in(100, 0), 0);
  EXPECT_EQ(warnings_in(40, 100), 0);
  EXPECT_EQ(warnings_in(80, 100), 1);
  EXPECT_EQ(warnings_in(1000, 100), 0);
  EXPECT_NEAR(monitor.recent().consumer_waiting / monitor.recent().elapsed, 0.5, 0.05);
  warnings_in(70, 0);
  EXPECT_EQ(monitor.recent().consumer_waiting, 0);
}

TEST(Diagnosis, NamesWhereTheTimeWent) {
  const auto verdict = [](Vitals vitals, const Circumstances& loader = {.threads = 4, .cores = 4}) {
    vitals.elapsed = 10;
    vitals.consumer_waiting = vitals.consumer_waiting == 0 ? 5 : vitals.consumer_waiting;
    return Choice(find_bottleneck(vitals, loader)).name();
  };
  EXPECT_EQ(verdict({.consumer_waiting = 0.1, .workers_busy = 38, .workers_on_cpu = 10}), "none");
  EXPECT_EQ(verdict({.workers_busy = 39, .workers_on_cpu = 37}), "cpu");
  EXPECT_EQ(verdict({.workers_busy = 39, .workers_on_cpu = 20}), "cpu_contention");
  // Its own threads are no rivals.
  EXPECT_EQ(verdict({.workers_busy = 39, .workers_on_cpu = 19}, {.threads = 4, .cores = 2}), "cpu");
  EXPECT_EQ(verdict({.workers_busy = 39, .workers_on_cpu = 11, .workers_in_python = 35}), "python");
  EXPECT_EQ(verdict({.workers_busy = 8, .workers_on_cpu = 8, .feeder_in_python = 9}), "python");
  EXPECT_EQ(verdict({.workers_busy = 8, .workers_on_cpu = 8, .waiting_for_copies = 9}), "transfer");
  EXPECT_EQ(verdict({.workers_busy = 28, .workers_on_cpu = 28, .waiting_for_trainer = 9}), "none");

  Vitals starved = {.workers_busy = 8, .workers_on_cpu = 8, .workers_without_reads = 30};
  const Circumstances in_python = {.threads = 4, .cores = 4, .source_is_python = true};
  EXPECT_EQ(verdict(starved, in_python), "read");
  starved.readers_on_cpu = 9;
  EXPECT_EQ(verdict(starved, in_python), "python");
  EXPECT_EQ(verdict(starved), "read");
}

}  // namespace
}  // namespace feedline::test
