// Sleeping, and working on several threads, in ways that a ReadContext can cancel.
#pragma once

#include <cstddef>
#include <functional>

#include "core/clock.h"
#include "feedline/detail/waiting.h"

namespace feedline {

using detail::kWaitSlice;

/// Sleeps, and meanwhile calls `check` and checks for cancellation.
void pause_for(Clock::duration duration, const ReadContext& context,
               const std::function<void()>& check = {});

/// Calls `work` with each number below `count`, on up to `threads` new threads. The first
/// exception, or Ctrl-C, cancels the context that they are given, and is thrown once they have
/// ended.
void run_in_parallel(std::size_t count, std::size_t threads,
                     const std::function<void(std::size_t, const ReadContext&)>& work);

}  // namespace feedline
