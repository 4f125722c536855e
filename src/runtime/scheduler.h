#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <vector>

#include "runtime/arena.h"

namespace feedline {

/// Spreads the rows of jobs over worker threads, the oldest job first. Rows are claimed one by
/// one, so the first batch gets every core, and a huge image holds up only its own thread. Rows
/// that turn out to be quick are claimed in runs.
class Scheduler {
 public:
  /// kFirst is for a few large pieces that end a batch. They are claimed one by one.
  enum class Turn : std::uint8_t { kLast, kFirst };

  class Job {
   public:
    virtual ~Job() = default;

    /// `lane` is below the thread count, and no two calls have the same one at once.
    /// Returns false if their speed says nothing about other rows', as when it skipped them.
    virtual bool run_rows(int lane, std::int64_t first, std::int64_t count) noexcept = 0;
    /// Called once, after all rows, by the worker that ran the last. It may submit the job again.
    virtual void finish() noexcept = 0;

   private:
    friend class Scheduler;
    Turn turn_ = Turn::kLast;
    std::int64_t rows_ = 0;
    std::int64_t claimed_ = 0;
    std::int64_t done_ = 0;
  };

  explicit Scheduler(int threads);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler() { wait_until_idle(); }

  /// `rows` is at least 1. If this throws, the job was not taken.
  void submit(Job& job, std::int64_t rows, Turn turn = Turn::kLast);
  void wait_until_idle();

 private:
  std::int64_t run_length(Turn turn) const { return turn == Turn::kFirst ? 1 : run_length_; }
  /// A task: it works until no row is left to claim, and never waits for more.
  void work(int lane) noexcept;

  std::size_t threads_;
  Arena arena_;
  std::mutex mutex_;
  std::condition_variable idle_;
  std::deque<Job*> unclaimed_;
  std::vector<int> free_lanes_;
  std::int64_t run_length_ = 1;
};

}  // namespace feedline
