// Long waits that the loader, or the user, can cut short.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>

#include "core/clock.h"
#include "feedline/detail/waiting.h"

namespace feedline {

using detail::check_wait;
using detail::kWaitSlice;

/// Sleeps, and meanwhile calls check_wait() and `check`.
void pause_for(Clock::duration duration, const std::function<void()>& check = {});

/// Calls `work` with each number below `count`, on up to `threads` new threads. Meanwhile it calls
/// check_wait() on this one. The first exception stops the other threads' reads, and is thrown once
/// they have ended.
void run_in_parallel(std::size_t count, std::size_t threads,
                     const std::function<void(std::size_t)>& work);

}  // namespace feedline
