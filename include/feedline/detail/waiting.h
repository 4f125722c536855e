// Long waits that the loader, or the user, can cut short.
#pragma once

#include <chrono>

namespace feedline::detail {

/// A wait calls check_wait() at least this often.
inline constexpr std::chrono::milliseconds kWaitSlice(50);

/// Throws StorageError if this thread's reads have been stopped, or what the interrupt check
/// throws. That check may take Python's GIL, so call this with no mutex held.
void check_wait();

/// Tells stats() that this thread waited for a source or an op that is not thread-safe.
void count_lock_wait(std::chrono::nanoseconds waited);

}  // namespace feedline::detail
