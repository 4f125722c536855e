#include "core/threads.h"

#include <pthread.h>

#include <exception>
#include <utility>

#include "core/tensors.h"
#include "feedline/detail/mutex.h"
#include "feedline/detail/waiting.h"
#include "feedline/error.h"

namespace feedline {
namespace {

[[noreturn]] void refuse_thread() {
  throw DeviceError(
      "no more threads can be started: the process is at its limit of threads or of memory. Lower "
      "threads, or raise the limit (ulimit -u, -v or -d, or the container's).");
}

}  // namespace

void prepare_thread(const char* name) noexcept {
  pthread_setname_np(pthread_self(), name);
  // One use allocates all of a library's: the C++ runtime's, and ours.
  static_cast<void>(std::current_exception());
  detail::ContextScope::current();
}

std::jthread start_thread(const char* name, std::function<void()> body) try {
  // Set aside so that the stack cannot take the last of the memory.
  // It is ample, since other threads may take some of it first.
  constexpr std::size_t kRoomToPrepare = std::size_t{4} << 20U;
  return std::jthread(
      [name, run = std::move(body), room = allocate_host(kRoomToPrepare)]() mutable {
        room.reset();
        prepare_thread(name);
        run();
      });
} catch (const std::exception&) {
  refuse_thread();
}

std::vector<std::jthread> start_threads(const char* name, std::size_t most,
                                        const std::function<void()>& body) {
  std::vector<std::jthread> threads;
  threads.reserve(most);
  try {
    while (threads.size() < most) threads.push_back(start_thread(name, body));
  } catch (const std::exception&) {
    if (threads.empty()) throw;
  }
  return threads;
}

void prove_room_for_threads(int count, std::size_t bytes) try {
  constexpr int kSpare = 2;  // A thread still counts for a moment after it has been joined.
  Mutex gate;
  std::vector<Buffer> memory;
  std::vector<std::jthread> threads;
  threads.reserve(count + kSpare);
  const MutexLock shut(gate);
  while (std::ssize(threads) < count + kSpare) {
    threads.push_back(start_thread("feedline-probe", [&] { const MutexLock pass(gate); }));
    memory.push_back(allocate_host(bytes));
  }
} catch (const std::exception&) {
  refuse_thread();
}

}  // namespace feedline
