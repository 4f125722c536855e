#include "runtime/thread_usage.h"

#include <sys/resource.h>

#include <ctime>

namespace feedline {
namespace {

thread_local ThreadUsage latest = {};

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

bool has_blocked_since(Clock::time_point start) {
  constexpr std::chrono::microseconds kWorthHandingOver(100);
  if (Clock::now() - start < kWorthHandingOver) return false;
  const ThreadUsage before = latest;
  const ThreadUsage after = ThreadUsage::now();
  const Clock::duration off_cpu = (after.time - before.time) - (after.cpu - before.cpu);
  return after.sleeps > before.sleeps && off_cpu > kWorthHandingOver / 2;
}

}  // namespace feedline
