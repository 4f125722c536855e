#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>

#include "core/clock.h"

namespace feedline {

/// Absent for a wait without end.
using Deadline = std::optional<Clock::time_point>;

inline Deadline deadline_after(std::chrono::nanoseconds timeout) {
  constexpr std::chrono::nanoseconds kLongest = std::chrono::years(100);   // Or the sum overflows.
  if (timeout <= std::chrono::nanoseconds(0)) return Clock::time_point();  // Spares the clock.
  return Clock::now() + std::min(timeout, kLongest);
}

/// Lets threads sleep until a lock-free queue may have changed. Take a ticket, look at the queue,
/// and only then wait: a notify() after the ticket was taken is never missed.
class Wakeup {
 public:
  std::uint64_t ticket() {
    const std::lock_guard lock(mutex_);
    return count_;
  }

  void notify() {
    {
      const std::lock_guard lock(mutex_);
      ++count_;
    }
    changed_.notify_all();
  }

  /// False if the deadline came first.
  bool wait(std::uint64_t ticket, Deadline deadline = {}) {
    std::unique_lock lock(mutex_);
    const auto notified = [&] { return count_ != ticket; };
    if (deadline) return changed_.wait_until(lock, *deadline, notified);
    changed_.wait(lock, notified);
    return true;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t count_ = 0;
};

}  // namespace feedline
