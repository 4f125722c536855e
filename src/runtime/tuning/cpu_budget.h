#pragma once

#include <optional>

namespace feedline {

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
