#include "runtime/cpu_budget.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <string>

#include "core/launch.h"

namespace feedline {
namespace {

namespace fs = std::filesystem;

int cpus_of(pid_t process) {
  std::array<cpu_set_t, 8> mask = {};  // One holds only 1,024 CPUs.
  if (sched_getaffinity(process, sizeof(mask), mask.data()) != 0) return 1;
  return CPU_COUNT_S(sizeof(mask), mask.data());
}

/// No limit reads as "max" under v2, and as -1 under v1.
std::optional<double> quota_in(const fs::path& group) {
  double quota = 0;
  double period = 0;
  if (std::ifstream both(group / "cpu.max"); both) {
    both >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return quota / period;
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

std::optional<double> read_cgroup_quota(const fs::path& root) {
  std::optional<double> tightest;
  std::ifstream groups(root / "proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string path;
  while (std::getline(groups, number, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, path)) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos)
      continue;
    const fs::path mount = root / "sys/fs/cgroup" / (controllers.empty() ? "" : "cpu");
    // In a container the path may not exist, and the mount's top is then the group itself.
    for (fs::path group = fs::path(path).relative_path();; group = group.parent_path()) {
      if (const std::optional<double> quota = quota_in(mount / group)) {
        tightest = std::min(*quota, tightest.value_or(*quota));
      }
      if (group.empty()) break;
    }
  }
  return tightest;
}

}  // namespace feedline
