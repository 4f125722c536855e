#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>
#include <string>
#include <vector>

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
  std::mutex mutex_;
  std::vector<std::string> messages_;  // Issued ones stay, so that their repeats are recognised.
  // Both are changed under mutex_.
  std::atomic<std::size_t> added_ = 0;
  std::atomic<std::size_t> issued_ = 0;
};

/// While it lives, this thread's warnings go into `queue` and not to the handler.
class WarningScope {
 public:
  explicit WarningScope(WarningQueue& queue);
  WarningScope(const WarningScope&) = delete;
  WarningScope& operator=(const WarningScope&) = delete;
  ~WarningScope();

  /// That of this thread's innermost scope, or null.
  static WarningQueue* queue();

 private:
  WarningQueue* outer_;
};

}  // namespace feedline
