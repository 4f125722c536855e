// Starting threads in a process that may be at its limit of memory or of threads.
#pragma once

#include <cstddef>
#include <functional>
#include <thread>
#include <vector>

namespace feedline {

/// Names this thread, and has its thread-local data allocated. In a library that was loaded at run
/// time that happens on first use, such as the first throw, and glibc aborts if it cannot.
void prepare_thread(const char* name) noexcept;

/// Runs `body` on a prepared thread. Throws DeviceError if the system has no room for one.
std::jthread start_thread(const char* name, std::function<void()> body);

/// As many as the system has room for, up to `most`. Throws as start_thread() if that is none.
std::vector<std::jthread> start_threads(const char* name, std::size_t most,
                                        const std::function<void()>& body);

/// Throws as start_thread() unless so many more can exist at once, each with `bytes` to use.
void prove_room_for_threads(int count, std::size_t bytes);

}  // namespace feedline
