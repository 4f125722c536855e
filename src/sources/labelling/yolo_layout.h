// Finds the images and the label files of a YOLO data set's split, wherever its tool put them.
#pragma once

#include <string>
#include <vector>

#include "sources/labelling/export_files.h"
#include "sources/labelling/labelled_images.h"
#include "sources/labelling/yolo_description.h"

namespace feedline {

struct YoloFiles {
  std::vector<LabelledImage> images;  ///< With no objects yet.
  std::vector<std::string> labels;    ///< Of each. Empty if it is known to have none.
  bool is_from_list = false;
};

/// `description` may be null. Its paths start from the start of `files` if `is_at_root`. Throws
/// ConfigError.
YoloFiles find_yolo_files(const ExportFiles& files, const YoloDescription* description,
                          const std::string& split, bool is_at_root);

}  // namespace feedline
