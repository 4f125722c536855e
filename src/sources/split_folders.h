// Folders such as train and val: they share their class numbers, and are no classes themselves.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "sources/path_table.h"

namespace feedline {

class RemoteStore;

/// The classes of the folder or s3:// address `root`, whose class folders are `own`. They are those
/// of the training set beside it, if there is one. Throws ConfigError if that lacks some of `own`.
std::vector<std::string> classes_of_split(const std::string& root,
                                          const std::vector<std::string>& own,
                                          const RemoteStore& store);

/// Throws ConfigError if the `folders` of `root` are splits. `files` holds their images, and
/// `counts` tells how many each has.
void refuse_splits_as_classes(const std::string& root, std::span<const std::string> folders,
                              std::span<const std::int64_t> counts, const PathTable& files);

}  // namespace feedline
