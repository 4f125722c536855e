// How many cores and how much memory this process may use.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

namespace feedline {

/// These return the tightest limit among this process's control group and its ancestors, under v1
/// or v2. `root` holds proc/ and sys/. The quota is in cores, and oneTBB reads it only from version
/// 2022.3 on.
std::optional<double> read_cgroup_quota(const std::filesystem::path& root);

/// No allocation fails at this many bytes: the system kills a process instead.
std::optional<std::size_t> read_cgroup_memory(const std::filesystem::path& root);

struct CpuLimits {
  int own_cpus = 1;                  ///< In this thread's affinity mask.
  int launcher_cpus = 1;             ///< That the launcher has for this machine's ranks.
  std::optional<double> quota = {};  ///< Of the cgroup, in cores.
  int local_ranks = 1;
};

/// This rank's share of the cores, at least 1.
int thread_budget(const CpuLimits& limits);

CpuLimits read_cpu_limits();

}  // namespace feedline
