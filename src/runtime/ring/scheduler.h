#pragma once

#include <boost/circular_buffer.hpp>
#include <cstdint>
#include <optional>
#include <vector>

#include "feedline/detail/mutex.h"
#include "runtime/ring/arena.h"
#include "runtime/stats/gauges.h"

namespace feedline {

/// Spreads the rows of jobs over worker threads, the oldest job first. Rows are claimed one by
/// one, so the first batch gets every core, and a huge image holds up only its own thread. Rows
/// that turn out to be quick are claimed in runs. A row that would have to wait is set aside, and
/// holds up no thread.
class Scheduler {
 public:
  /// kFirst is for a few large pieces that end a batch. They are claimed one by one.
  enum class Turn : std::uint8_t { kLast, kFirst };

  struct Progress {
    /// Rows that were set aside. Each needs one resume(), which may come before this is returned.
    std::int64_t waiting = 0;
    /// False if the rows' speed says nothing about others', as when they were skipped.
    bool is_typical = true;
  };

  class Job {
   public:
    virtual ~Job() = default;

    /// `worker` is below the thread count, and no two calls have the same one at once.
    virtual Progress run_rows(int worker, std::int64_t first, std::int64_t count) noexcept = 0;
    /// Called once, after all rows, by the worker that ran the last. It may submit the job again.
    virtual void finish() noexcept = 0;

   private:
    friend class Scheduler;
    std::int64_t unfinished_ = 0;  // Its rows, and one for each run that is under way.
  };

  /// `gauges` must outlive it.
  Scheduler(int threads, Gauges& gauges);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler() { wait_until_idle(); }

  /// `rows` is at least 1. If this throws, the job was not taken.
  void submit(Job& job, std::int64_t rows, Turn turn = Turn::kLast);
  void resume(Job& job, std::int64_t row) noexcept;

  /// From now on, no more workers than this are started. Those at work go on.
  void limit_workers(int count);
  /// Brings the gauges up to date with a wait that is still going on.
  void count_idle_time();
  void wait_until_idle();

 private:
  struct Run {
    Job* job;
    std::int64_t first;
    std::int64_t count;
    Turn turn;
  };
  using Queue = boost::circular_buffer<Run>;

  /// A free one, unless enough workers are at work.
  std::optional<int> take_idle_worker() REQUIRES(mutex_);
  void start_worker(int worker) noexcept EXCLUDES(mutex_);
  /// A task: it works until no row is left to claim, and never waits for more.
  void work(int worker) noexcept;
  Run claim() REQUIRES(mutex_);
  void update_idle_time() REQUIRES(mutex_);

  const int threads_;
  Gauges& gauges_;
  Arena arena_;
  Mutex mutex_;
  CondVar idle_;
  Queue resumed_ GUARDED_BY(mutex_);  // They go first: they are the older, and they hold memory.
  Queue unclaimed_ GUARDED_BY(mutex_);
  std::vector<int> idle_workers_ GUARDED_BY(mutex_);
  int limit_ GUARDED_BY(mutex_);
  std::int64_t unfinished_rows_ GUARDED_BY(mutex_) = 0;
  std::int64_t run_length_ GUARDED_BY(mutex_) = 1;
  std::int64_t waiting_ GUARDED_BY(mutex_) = 0;
  Clock::time_point idle_counted_ GUARDED_BY(mutex_);
};

}  // namespace feedline
