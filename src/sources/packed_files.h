// Finds and opens the files of a source whose every file holds many samples.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "io/hub_splits.h"
#include "io/input.h"
#include "io/progress.h"

namespace feedline {

class RemoteStore;

struct PackedFormat {
  std::string_view name;                    ///< As in "a Parquet file".
  bool (*has_name)(std::string_view file);  ///< Whether a folder stands for this file.
};

extern const PackedFormat kParquetFormat;
extern const PackedFormat kTFRecordFormat;

/// What files, folders, globs, brace ranges and data sets on the Hub stand for, in their order.
/// Throws ConfigError for one that stands for nothing, and for a folder that has several splits or
/// files in subfolders.
std::vector<std::string> find_packed_files(std::span<const std::string> patterns,
                                           const PackedFormat& format, const HubSplit& split,
                                           const RemoteStore& store);

/// Calls `work` with the position of each of `files`, on several threads. A DataError becomes a
/// ConfigError that names the file. `progress` has a part for each file.
void for_each_file(std::span<const std::string> files, ProgressLine& progress,
                   const std::function<void(std::size_t, const ReadContext&)>& work);

}  // namespace feedline
