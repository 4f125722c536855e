#pragma once

#include <unistd.h>

#include <memory>
#include <utility>

namespace feedline {

/// Remembers the process that made it. A forked child inherits our objects but not their threads
/// or their CUDA context, and perhaps their locks held: it must neither use nor destroy them.
class ForkDetector {
 public:
  bool forked() const { return getpid() != maker_; }

 private:
  pid_t maker_ = getpid();
};

/// As make_shared, except that a forked child leaks the object instead of destroying it.
template <typename T, typename... Arguments>
std::shared_ptr<T> make_shared_unless_forked(Arguments&&... arguments) {
  return {new T(std::forward<Arguments>(arguments)...), [origin = ForkDetector()](T* object) {
            if (!origin.forked()) delete object;
          }};
}

}  // namespace feedline
