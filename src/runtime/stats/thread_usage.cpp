#include "runtime/stats/thread_usage.h"

#include <sys/resource.h>

#include <algorithm>
#include <bitset>
#include <ctime>

namespace feedline {
namespace {

thread_local ThreadUsage latest = {};
/// So many reads after a long one are watched with care, which takes system calls.
constexpr int kCarefulReads = 8;
thread_local int careful_reads = kCarefulReads;

constexpr std::chrono::milliseconds kStall(50);
constexpr std::size_t kSleepsToCount = 3;
thread_local std::bitset<16> recent_sleeps;  // A bit for each of the last reads.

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
  recent_sleeps <<= 1U;
  if (!is_long) return false;

  const ThreadUsage before = latest;
  const ThreadUsage after = ThreadUsage::now();
  if (after.sleeps == before.sleeps) return false;
  const Clock::duration off_cpu =
      std::min((after.time - before.time) - (after.cpu - before.cpu), after.time - start_);
  // Any thread sleeps on a lock now and then, so a short wait must recur to count.
  recent_sleeps[0] = before.time == start_ && off_cpu > microseconds(50);
  return off_cpu > kStall || (recent_sleeps[0] && recent_sleeps.count() >= kSleepsToCount);
}

}  // namespace feedline
