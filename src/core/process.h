#pragma once

#include <pthread.h>

#include <atomic>
#include <memory>
#include <utility>

namespace feedline {

/// Remembers the process that made it. A forked child inherits our objects but not their threads
/// or their CUDA context, and perhaps their locks held: it must neither use nor destroy them.
class ForkDetector {
 public:
  bool forked() const { return forks() != forks_at_start_; }

 private:
  /// Counted, because getpid() is a system call, and this is asked for every batch.
  static unsigned forks() {
    static std::atomic<unsigned> count = 0;
    [[maybe_unused]] static const int hooked = pthread_atfork(nullptr, nullptr, [] { ++count; });
    return count.load(std::memory_order_relaxed);
  }

  unsigned forks_at_start_ = forks();
};

/// As make_shared, except that a forked child leaks the object instead of destroying it.
template <typename T, typename... Arguments>
std::shared_ptr<T> make_shared_unless_forked(Arguments&&... arguments) {
  return {new T(std::forward<Arguments>(arguments)...), [origin = ForkDetector()](T* object) {
            if (!origin.forked()) delete object;
          }};
}

}  // namespace feedline
