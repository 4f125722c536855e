#pragma once

#include <filesystem>
#include <optional>

namespace feedline {

struct CpuLimits {
  int own_cpus = 1;                  ///< In this thread's affinity mask.
  int launcher_cpus = 1;             ///< In the parent process's.
  std::optional<double> quota = {};  ///< Of the cgroup, in cores.
  int local_ranks = 1;
};

/// This rank's share of the cores, at least 1.
int thread_budget(const CpuLimits& limits);

CpuLimits read_cpu_limits();

/// The tightest quota of this process's cgroup and its ancestors, under v1 or v2. `root` holds
/// proc/ and sys/. oneTBB reads it only from version 2022.3 on.
std::optional<double> read_cgroup_quota(const std::filesystem::path& root);

}  // namespace feedline
