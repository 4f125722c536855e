#pragma once

#include <functional>
#include <memory>

namespace feedline {

/// So many oneTBB workers, really. By default an arena keeps a slot for the application's thread,
/// and the process gets one worker less than it has cores: on two cores, a single decoder.
class Arena {
 public:
  /// Starts those that are missing. Throws DeviceError if the system has no room for them, and
  /// Error in a child forked after oneTBB started, where its workers would never run.
  explicit Arena(int threads);
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  /// Does not wait for the tasks.
  ~Arena();

  /// `task` must not throw, nor wait for another task. After std::bad_alloc it will not run.
  void enqueue(std::function<void()> task);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace feedline
