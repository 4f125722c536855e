#include "io/waiting.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "core/read_scope.h"
#include "core/threads.h"

namespace feedline {

void pause_for(Clock::duration duration, const std::function<void()>& check) {
  for (const Clock::time_point end = Clock::now() + duration; Clock::now() < end;) {
    std::this_thread::sleep_until(std::min(end, Clock::now() + kWaitSlice));
    check_wait();
    if (check) check();
  }
}

void run_in_parallel(std::size_t count, std::size_t threads,
                     const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  std::stop_source stop;
  std::mutex mutex;
  std::condition_variable changed;
  std::size_t ended = 0;
  std::exception_ptr failure;
  const auto serve = [&] {
    ReadTerms terms = {.stop = stop.get_token()};
    const ReadScope scope(terms);
    try {
      for (std::size_t at = next++; at < count && !stop.stop_requested(); at = next++) work(at);
    } catch (...) {
      // Any later failure may only be the stop's doing.
      if (stop.request_stop()) failure = std::current_exception();
    }
    const std::lock_guard lock(mutex);
    ++ended;
    changed.notify_one();
  };
  const std::vector<std::jthread> workers =
      start_threads("feedline-open", std::min(threads, count), serve);
  const auto wait_a_slice = [&] {
    std::unique_lock lock(mutex);
    return changed.wait_for(lock, kWaitSlice, [&] { return ended == workers.size(); });
  };
  try {
    while (!wait_a_slice()) check_wait();
  } catch (...) {
    stop.request_stop();
    throw;
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace feedline
