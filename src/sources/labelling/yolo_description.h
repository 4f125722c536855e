// Finds and reads the file that describes a YOLO data set. All of it throws ConfigError.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sources/labelling/export_files.h"
#include "sources/labelling/yolo_config.h"

namespace feedline {

struct YoloDescription {
  std::string path;  ///< Of its file.
  YoloConfig config;
};

/// A data.yaml, an obj.data or a file of names, going by its extension. Names in a further file are
/// read too.
YoloDescription read_yolo_description(const ExportFiles& files, const std::string& path);

/// The data.yaml or obj.data at the start of `files`, or in the folder there.
std::optional<YoloDescription> find_yolo_description(const ExportFiles& files);

/// The classes.txt or the like in `folder` itself.
std::optional<YoloDescription> find_class_names(const ExportFiles& files,
                                                const std::string& folder);
/// Likewise, or a data.yaml, and in the nearest of the folders above too.
std::optional<YoloDescription> find_nearest_description(const ExportFiles& files,
                                                        std::string folder);

/// The folder at the start of `files`, or the one that holds all of an archive.
std::string top_folder_of(const ExportFiles& files);

/// Where a description's paths may start, the likeliest first.
std::vector<std::string> bases_of(const ExportFiles& files, const YoloDescription& description);

}  // namespace feedline
