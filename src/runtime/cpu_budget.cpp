#include "runtime/cpu_budget.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/launch.h"
#include "runtime/cgroup.h"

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
  return {cpus_of(0), cpus_of(getppid()), read_cgroup_quota("/"), launch ? launch->local_size : 1};
}

}  // namespace feedline
