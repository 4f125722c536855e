#pragma once

#include <atomic>
#include <cstddef>
#include <string>
#include <vector>

#include "feedline/detail/mutex.h"

namespace feedline {

/// Carries warnings from background threads to the user's thread. Each message passes once, and
/// only the first kMostMessages do. Thread-safe.
class WarningQueue {
 public:
  static constexpr std::size_t kMostMessages = 100;

  void add(const std::string& message);
  /// It takes no lock.
  bool has_pending() const { return issued_ < added_; }
  /// Warns of the pending messages on this thread. Call it with no lock held.
  void issue();

 private:
  Mutex mutex_;
  // Issued ones stay, so that their repeats are recognised.
  std::vector<std::string> messages_ GUARDED_BY(mutex_);
  // Both are changed under mutex_.
  std::atomic<std::size_t> added_ = 0;
  std::atomic<std::size_t> issued_ = 0;
};

/// Runs the warning handler on this thread. Call it with no lock held.
void call_warning_handler(const std::string& message);

}  // namespace feedline
