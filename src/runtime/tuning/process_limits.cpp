#include "runtime/tuning/process_limits.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <string>

#include "core/launch.h"

namespace feedline {
namespace {

namespace fs = std::filesystem;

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

/// No limit reads as "max" under v2, and as nearly 2^63 under v1.
std::optional<std::size_t> memory_in(const fs::path& group) {
  for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
    if (std::size_t bytes = 0; std::ifstream(group / name) >> bytes) return bytes;
  }
  return std::nullopt;
}

template <typename Limit>
std::optional<Limit> tightest_limit(const fs::path& root, const std::string& controller,
                                    std::optional<Limit> (*limit_in)(const fs::path&)) {
  std::optional<Limit> tightest;
  std::ifstream groups(root / "proc/self/cgroup");
  const std::string listed = "," + controller + ",";
  std::string number;
  std::string controllers;
  std::string path;
  while (std::getline(groups, number, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, path)) {
    const bool is_v2 = controllers.empty();
    if (!is_v2 && ("," + controllers + ",").find(listed) == std::string::npos) continue;
    const fs::path mount = root / "sys/fs/cgroup" / (is_v2 ? "" : controller);
    // In a container the path may not exist, and the mount's top is then the group itself.
    for (fs::path group = fs::path(path).relative_path();; group = group.parent_path()) {
      if (const std::optional<Limit> limit = limit_in(mount / group)) {
        tightest = std::min(*limit, tightest.value_or(*limit));
      }
      if (group.empty()) break;
    }
  }
  return tightest;
}

int cpus_of(pid_t process) {
  std::array<cpu_set_t, 8> mask = {};  // One holds only 1,024 CPUs.
  if (sched_getaffinity(process, sizeof(mask), mask.data()) != 0) return 1;
  return CPU_COUNT_S(sizeof(mask), mask.data());
}

}  // namespace

std::optional<double> read_cgroup_quota(const fs::path& root) {
  return tightest_limit(root, "cpu", quota_in);
}

std::optional<std::size_t> read_cgroup_memory(const fs::path& root) {
  return tightest_limit(root, "memory", memory_in);
}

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
