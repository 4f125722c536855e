#include "runtime/tuning/cpu_budget.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/launch.h"
#include "runtime/tuning/cgroup.h"

namespace feedline {
namespace {

int cpus_of(pid_t process) {
  std::array<cpu_set_t, 8> mask = {};  // One holds only 1,024 CPUs.
  if (sched_getaffinity(process, sizeof(mask), mask.data()) != 0) return 1;
  return CPU_COUNT_S(sizeof(mask), mask.data());
}

}  // namespace

int thread_budget(const CpuLimits& limits) {
  // The ranks share the launcher's CPUs. If it bound each to its own, those are the share already.
  double shared = std::max(limits.own_cpus, limits.launcher_cpus);
  if (limits.quota) shared = std::min(shared, std::ceil(*limits.quota));
  return std::clamp(static_cast<int>(shared) / limits.local_ranks, 1, limits.own_cpus);
}

CpuLimits read_cpu_limits() {
  const std::optional<Launch> launch = detect_launch();
  const int local_ranks = launch ? launch->local_size : 1;
  const int set_aside = launch ? launch->cpus_per_rank.value_or(0) * local_ranks : 0;
  return {cpus_of(0), std::max(cpus_of(find_launcher_process()), set_aside), read_cgroup_quota("/"),
          local_ranks};
}

}  // namespace feedline
