#include "io/waiting.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

#include "core/threads.h"
#include "feedline/detail/mutex.h"

namespace feedline {

void pause_for(Clock::duration duration, const ReadContext& context,
               const std::function<void()>& check) {
  for (const Clock::time_point end = Clock::now() + duration; Clock::now() < end;) {
    std::this_thread::sleep_until(std::min(end, Clock::now() + kWaitSlice));
    context.check_cancelled();
    if (check) check();
  }
}

void run_in_parallel(std::size_t count, std::size_t threads,
                     const std::function<void(std::size_t, const ReadContext&)>& work) {
  std::atomic<std::size_t> next = 0;
  std::stop_source stop;
  Mutex mutex;
  CondVar changed;
  std::size_t ended = 0;
  std::exception_ptr failure;
  const auto serve = [&] {
    const std::stop_token token = stop.get_token();
    try {
      for (std::size_t at = next++; at < count && !stop.stop_requested(); at = next++)
        work(at, ReadContext(token));
    } catch (...) {
      // Any later failure may only be the stop's doing.
      if (stop.request_stop()) failure = std::current_exception();
    }
    const MutexLock lock(mutex);
    ++ended;
    changed.notify_one();
  };
  const std::vector<std::jthread> workers =
      start_threads("feedline-open", std::min(threads, count), serve);
  const auto wait_a_slice = [&] {
    const MutexLock lock(mutex);
    if (ended < workers.size()) changed.wait_until(mutex, Clock::now() + kWaitSlice);
    return ended == workers.size();
  };
  try {
    while (!wait_a_slice()) detail::ContextScope::current().check_cancelled();
  } catch (...) {
    stop.request_stop();
    throw;
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace feedline
