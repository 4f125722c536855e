#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace feedline {

class RemoteStore;

/// The shards that lie in a folder itself, in byte order.
std::vector<std::string> shards_in_folder(const std::filesystem::path& folder);

/// What files, folders, globs and brace ranges stand for, in their order. A path that exists is
/// never a pattern. Throws ConfigError for one that stands for nothing. Addresses keep their
/// credentials.
std::vector<std::string> find_shards(std::span<const std::string> patterns,
                                     const RemoteStore& store);

}  // namespace feedline
