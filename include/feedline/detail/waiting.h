// Long waits that the loader, or the user, can cut short.
#pragma once

#include <chrono>

#include "feedline/read_context.h"

namespace feedline::detail {

/// A wait calls ReadContext::check_cancelled() at least this often.
inline constexpr std::chrono::milliseconds kWaitSlice(50);

/// Lends a context to the code on this thread that no argument reaches: ops, decoders, and a user's
/// Python. It lets that code be cancelled and warn, and never forbids it to wait.
class ContextScope {
 public:
  explicit ContextScope(const ReadContext& context);
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();

  /// That of this thread's innermost scope, or else the default.
  static ReadContext current();

 private:
  ReadContext outer_;
};

/// A wait that no loader can cancel calls `check` now and then, which may throw to end it.
void set_interrupt_check(void (*check)());

}  // namespace feedline::detail
