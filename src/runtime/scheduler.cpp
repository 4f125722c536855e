#include "runtime/scheduler.h"

#include <algorithm>
#include <chrono>
#include <numeric>

#include "core/arithmetic.h"
#include "runtime/wakeup.h"

namespace feedline {
namespace {

// Long enough to hide the cost of a claim, and short enough to keep the threads even.
constexpr std::chrono::microseconds kRunTime(50);

}  // namespace

Scheduler::Scheduler(int threads) : threads_(threads), arena_(threads), free_lanes_(threads) {
  std::iota(free_lanes_.rbegin(), free_lanes_.rend(), 0);
}

void Scheduler::submit(Job& job, std::int64_t rows, Turn turn) {
  std::vector<int> lanes;
  {
    const std::lock_guard lock(mutex_);
    const auto wanted =
        std::min<std::ptrdiff_t>(std::ssize(free_lanes_), divide_up(rows, run_length(turn)));
    lanes.assign(free_lanes_.end() - wanted, free_lanes_.end());
    unclaimed_.insert(turn == Turn::kFirst ? unclaimed_.begin() : unclaimed_.end(), &job);
    free_lanes_.resize(free_lanes_.size() - wanted);
    job.turn_ = turn;
    job.rows_ = rows;
    job.claimed_ = 0;
    job.done_ = 0;
  }
  for (const int lane : lanes) {
    try {
      arena_.enqueue([this, lane] { work(lane); });
    } catch (const std::exception&) {
      work(lane);  // Out of memory or threads. Slow is better than stuck.
    }
  }
}

void Scheduler::wait_until_idle() {
  std::unique_lock lock(mutex_);
  idle_.wait(lock, [&] { return free_lanes_.size() == threads_; });
}

void Scheduler::work(int lane) noexcept {
  std::unique_lock lock(mutex_);
  while (!unclaimed_.empty()) {
    Job& job = *unclaimed_.front();
    const std::int64_t first = job.claimed_;
    const std::int64_t count = std::min(run_length(job.turn_), job.rows_ - first);
    job.claimed_ += count;
    if (job.claimed_ == job.rows_) unclaimed_.pop_front();

    lock.unlock();
    const Clock::time_point start = Clock::now();
    const bool ran = job.run_rows(lane, first, count);
    const Clock::duration taken = std::max(Clock::now() - start, Clock::duration(1));
    lock.lock();

    // Runs grow slowly, since a few quick rows, such as missing files, say little about the rest.
    const std::int64_t longest = std::max(run_length_, 2 * count);
    if (ran) run_length_ = std::clamp<std::int64_t>(kRunTime * count / taken, 1, longest);
    job.done_ += count;
    if (job.done_ == job.rows_) {
      lock.unlock();
      job.finish();
      lock.lock();
    }
  }
  free_lanes_.push_back(lane);
  idle_.notify_all();  // Under the lock: the scheduler may be destroyed as soon as it is free.
}

}  // namespace feedline
