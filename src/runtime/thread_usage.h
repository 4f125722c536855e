#pragma once

#include <cstdint>

#include "core/clock.h"

namespace feedline {

/// What the calling thread has used so far.
struct ThreadUsage {
  Clock::time_point time;
  Clock::duration cpu;
  std::int64_t sleeps;

  /// It takes two system calls.
  static ThreadUsage now();
};

/// Whether this thread, since `start`, has waited for something, as opposed to computing or losing
/// its core, for longer than handing a read to another thread would take. For a short time it makes
/// no system call. It goes by the last ThreadUsage::now(), which should be recent.
bool has_blocked_since(Clock::time_point start);

}  // namespace feedline
