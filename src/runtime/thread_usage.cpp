#include "runtime/thread_usage.h"

#include <sys/resource.h>

#include <algorithm>
#include <ctime>

namespace feedline {
namespace {

thread_local ThreadUsage latest = {};
/// So many reads after a long one are watched with care, which takes system calls.
constexpr int kCarefulReads = 8;
thread_local int careful_reads = kCarefulReads;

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

ReadWatch::ReadWatch() : start_(careful_reads > 0 ? ThreadUsage::now().time : Clock::now()) {}

bool ReadWatch::has_blocked() const {
  using std::chrono::microseconds;
  const bool is_long = Clock::now() - start_ > microseconds(100);
  careful_reads = is_long ? kCarefulReads : std::max(0, careful_reads - 1);
  if (!is_long) return false;
  const ThreadUsage before = latest;
  const ThreadUsage after = ThreadUsage::now();
  // What came between `before` and the read may have slept too, though hardly for long.
  const microseconds enough(before.time == start_ ? 50 : 5000);
  const Clock::duration off_cpu = (after.time - before.time) - (after.cpu - before.cpu);
  return after.sleeps > before.sleeps && std::min(off_cpu, after.time - start_) > enough;
}

}  // namespace feedline
