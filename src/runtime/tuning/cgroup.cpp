#include "runtime/tuning/cgroup.h"

#include <algorithm>
#include <fstream>
#include <string>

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

}  // namespace

std::optional<double> read_cgroup_quota(const fs::path& root) {
  return tightest_limit(root, "cpu", quota_in);
}

std::optional<std::size_t> read_cgroup_memory(const fs::path& root) {
  return tightest_limit(root, "memory", memory_in);
}

}  // namespace feedline
