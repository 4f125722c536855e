// The limits of this process's control group, under v1 or v2. Each is the tightest among the group
// and its ancestors. `root` holds proc/ and sys/.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

namespace feedline {

/// In cores. oneTBB reads it only from version 2022.3 on.
std::optional<double> read_cgroup_quota(const std::filesystem::path& root);

/// In bytes. No allocation fails at this limit: the system kills a process instead.
std::optional<std::size_t> read_cgroup_memory(const std::filesystem::path& root);

}  // namespace feedline
