#include "core/memory_budget.h"

#include <chrono>
#include <list>

#include "core/clock.h"
#include "feedline/detail/mutex.h"
#include "feedline/detail/waiting.h"
#include "feedline/limits.h"

namespace feedline {
namespace {

class Budget {
 public:
  void take(std::int64_t bytes, bool may_wait) {
    const MutexLock lock(mutex_);
    if (may_wait) wait_for_room(bytes);
    taken_ += bytes;
  }

  void give_back(std::int64_t bytes) {
    const MutexLock lock(mutex_);
    taken_ -= bytes;
    changed_.notify_all();
  }

 private:
  // A holder may be in a user's op that waits for one of the waiters. So whoever is first in the
  // queue for this long goes ahead, over the budget.
  static constexpr std::chrono::seconds kLongestWait{60};

  void wait_for_room(std::int64_t bytes) REQUIRES(mutex_) {
    const auto place = queue_.insert(queue_.end(), bytes);
    Clock::time_point next_check = Clock::now() + detail::kWaitSlice;
    try {
      while (place != queue_.begin()) wait_for_change(next_check);
      const Clock::time_point deadline = Clock::now() + kLongestWait;
      while (taken_ > 0 && taken_ + bytes > limits().memory_budget && Clock::now() < deadline) {
        wait_for_change(next_check);
      }
    } catch (...) {
      leave_queue(place);
      throw;
    }
    leave_queue(place);
  }

  void wait_for_change(Clock::time_point& next_check) REQUIRES(mutex_) {
    if (changed_.wait_until(mutex_, next_check)) return;
    const MutexUnlock unlocked(mutex_);
    detail::ContextScope::current().check_cancelled();
    next_check = Clock::now() + detail::kWaitSlice;
  }

  void leave_queue(std::list<std::int64_t>::iterator place) REQUIRES(mutex_) {
    queue_.erase(place);
    changed_.notify_all();
  }

  Mutex mutex_;
  CondVar changed_;
  std::list<std::int64_t> queue_ GUARDED_BY(mutex_);
  std::int64_t taken_ GUARDED_BY(mutex_) = 0;
};

thread_local int claims_of_this_thread = 0;

/// Never destroyed, since workers may outlive main(). A forked child, which has none of the threads
/// that hold the parent's, starts a new one.
Budget& budget() {
  static auto* current = new Budget;
  [[maybe_unused]] static const int hooked = pthread_atfork(nullptr, nullptr, [] {
    current = new Budget;  // NOLINT(bugprone-unhandled-exception-at-new)
    claims_of_this_thread = 0;
  });
  return *current;
}

}  // namespace

MemoryClaim::MemoryClaim(Size image) {
  const std::int64_t pixels = std::int64_t{image.height} * image.width;
  if (pixels <= kFreePixels) return;
  bytes_ = pixels * kBytesPerPixel;
  budget().take(bytes_, claims_of_this_thread == 0);
  ++claims_of_this_thread;
}

MemoryClaim::~MemoryClaim() {
  if (bytes_ == 0 || origin_.forked()) return;
  --claims_of_this_thread;
  budget().give_back(bytes_);
}

}  // namespace feedline
