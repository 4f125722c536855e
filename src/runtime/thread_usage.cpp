#include "runtime/thread_usage.h"

#include <sys/resource.h>

#include <algorithm>
#include <ctime>

namespace feedline {
namespace {

thread_local ThreadUsage latest = {};
thread_local bool last_read_was_long = true;

}  // namespace

ThreadUsage ThreadUsage::now() {
  timespec cpu = {};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);
  rusage usage = {};
  getrusage(RUSAGE_THREAD, &usage);
  return latest = {Clock::now(),
                   std::chrono::seconds(cpu.tv_sec) + std::chrono::nanoseconds(cpu.tv_nsec),
                   usage.ru_nvcsw};
}

ReadWatch::ReadWatch() : start_(last_read_was_long ? ThreadUsage::now().time : Clock::now()) {}

bool ReadWatch::has_blocked() const {
  using std::chrono::microseconds;
  last_read_was_long = Clock::now() - start_ > microseconds(100);
  if (!last_read_was_long) return false;
  const ThreadUsage before = latest;
  const ThreadUsage after = ThreadUsage::now();
  // What came between `before` and the read may have slept too, though hardly for long.
  const microseconds enough(before.time == start_ ? 50 : 5000);
  const Clock::duration off_cpu = (after.time - before.time) - (after.cpu - before.cpu);
  return after.sleeps > before.sleeps && std::min(off_cpu, after.time - start_) > enough;
}

}  // namespace feedline
