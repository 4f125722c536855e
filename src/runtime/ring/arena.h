#pragma once

#include <functional>
#include <memory>

namespace feedline {

/// A oneTBB arena with exactly `threads` workers. A plain one keeps a slot for the application's
/// thread, and the process gets one worker less than it has cores: on two cores, a single decoder.
class Arena {
 public:
  /// Starts those that are missing. Throws DeviceError if the system has no room for them, and
  /// Error in a child forked after oneTBB started, where its workers would never run.
  /// `task` must not throw, nor wait for another task.
  Arena(int threads, std::function<void(int)> task);
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  /// Does not wait for the tasks.
  ~Arena();

  /// Has a worker run the task with `argument`. After std::bad_alloc none will.
  void enqueue(int argument);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace feedline
