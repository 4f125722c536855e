#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>

#include "core/clock.h"
#include "feedline/detail/mutex.h"

namespace feedline {

/// Absent for a wait without end.
using Deadline = std::optional<Clock::time_point>;

inline Deadline deadline_after(std::chrono::nanoseconds timeout) {
  constexpr std::chrono::nanoseconds kLongest = std::chrono::years(100);   // Or the sum overflows.
  if (timeout <= std::chrono::nanoseconds(0)) return Clock::time_point();  // Spares the clock.
  return Clock::now() + std::min(timeout, kLongest);
}

/// Lets threads sleep until a lock-free queue may have changed. Take the count, look at the queue,
/// and only then wait: a notify() after the count was taken is never missed.
class Wakeup {
 public:
  std::uint64_t count() {
    const MutexLock lock(mutex_);
    return count_;
  }

  void notify() {
    MutexLock lock(mutex_);
    ++count_;
    lock.unlock();
    changed_.notify_all();
  }

  void wait(std::uint64_t seen, Deadline deadline) {
    const MutexLock lock(mutex_);
    while (count_ == seen) {
      if (!deadline) {
        changed_.wait(mutex_);
      } else if (!changed_.wait_until(mutex_, *deadline)) {
        return;
      }
    }
  }

 private:
  Mutex mutex_;
  CondVar changed_;
  std::uint64_t count_ GUARDED_BY(mutex_) = 0;
};

}  // namespace feedline
