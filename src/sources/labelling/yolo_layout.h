// Finds the parts of a YOLO data set, wherever its tool put them. All of it throws ConfigError.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sources/labelling/export_files.h"
#include "sources/labelling/labelled_images.h"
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

struct YoloFiles {
  std::vector<LabelledImage> images;  ///< With no objects yet.
  std::vector<std::string> labels;    ///< Of each. Empty if it is known to have none.
  bool is_from_list = false;
};

/// `description` may be null. Its paths start from the start of `files` if `is_at_root`.
YoloFiles find_yolo_files(const ExportFiles& files, const YoloDescription* description,
                          const std::string& split, bool is_at_root);

}  // namespace feedline
