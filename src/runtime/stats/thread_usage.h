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

/// Times a read on this thread. Quick ones cost no system call.
class ReadWatch {
 public:
  ReadWatch();
  /// For a thread that has just taken its usage anyway.
  explicit ReadWatch(const ThreadUsage& now) : start_(now.time) {}

  Clock::time_point start() const { return start_; }
  /// Whether the thread has waited for something, as opposed to computing or losing its core, for
  /// longer than handing the read to another would take. It may miss the first such read.
  bool has_blocked() const;

 private:
  Clock::time_point start_;
};

}  // namespace feedline
