#pragma once

#include <span>
#include <string>
#include <vector>

#include "io/hub_splits.h"
#include "sources/file_tree.h"

namespace feedline {

/// The shards at the top of a tree, in byte order, each with `folder` before its name.
std::vector<std::string> shards_in_folder(const FileTree& tree, const std::string& folder);

/// What files, folders, globs, brace ranges and data sets on the Hub stand for, in their order. A
/// path that exists is never a pattern. Throws ConfigError for one that stands for nothing.
/// Addresses keep their credentials.
std::vector<std::string> find_shards(std::span<const std::string> patterns, const HubSplit& split,
                                     const RemoteStore& store);

}  // namespace feedline
