#include "core/memory_budget.h"

#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>
#include <optional>

#include "core/clock.h"
#include "feedline/detail/waiting.h"
#include "feedline/limits.h"

namespace feedline {
namespace {

class Budget {
 public:
  void take(std::int64_t bytes, bool may_wait) {
    std::unique_lock lock(mutex_);
    if (may_wait) wait_for_room(lock, bytes);
    taken_ += bytes;
  }

  void give_back(std::int64_t bytes) {
    const std::lock_guard lock(mutex_);
    taken_ -= bytes;
    changed_.notify_all();
  }

 private:
  // A holder may be in a user's op that waits for one of the waiters. So whoever is first in the
  // queue for this long goes ahead, over the budget.
  static constexpr std::chrono::seconds kPatience{60};

  void wait_for_room(std::unique_lock<std::mutex>& lock, std::int64_t bytes) {
    const auto place = queue_.insert(queue_.end(), bytes);
    std::optional<Clock::time_point> first_since;
    const auto may_go = [&] {
      if (place != queue_.begin()) return false;
      if (!first_since) first_since = Clock::now();
      return taken_ == 0 || taken_ + bytes <= limits().memory_budget ||
             Clock::now() - *first_since >= kPatience;
    };
    while (!changed_.wait_for(lock, detail::kWaitSlice, may_go)) {
      lock.unlock();
      try {
        detail::check_wait();
      } catch (...) {
        lock.lock();
        leave_queue(place);
        throw;
      }
      lock.lock();
    }
    leave_queue(place);
  }

  void leave_queue(std::list<std::int64_t>::iterator place) {
    queue_.erase(place);
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<std::int64_t> queue_;
  std::int64_t taken_ = 0;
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
