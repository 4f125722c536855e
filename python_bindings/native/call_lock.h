#pragma once

#include <memory>

namespace feedline::python {

/// Lets one thread at a time into a Python object that is not thread-safe. It is reentrant, and its
/// copies are the same lock. Every method needs the GIL, but a copy may be dropped without.
///
/// Unlike a threading.RLock, a wait for it ends when the loader that waits is closed. It is also
/// taken only by a thread that has the GIL, so that it is never held up by a busy training loop
/// between two calls.
class CallLock {
 public:
  CallLock();

  /// Waits without the GIL. Throws StorageError if this thread's work is cancelled meanwhile.
  void lock();
  /// Takes it only if that needs no wait.
  bool try_lock();
  void unlock() noexcept;

  /// For a forked child, which has only the calling thread.
  void forget_other_threads();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace feedline::python
