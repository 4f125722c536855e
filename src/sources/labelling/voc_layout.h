// Finds the files of a Pascal VOC data set. All of it throws ConfigError.
#pragma once

#include <string>
#include <vector>

#include "sources/labelling/export_files.h"

namespace feedline {

struct VocFolders {
  std::string images;
  std::string annotations;
  std::string list;  ///< The split's file in ImageSets, if it is one.
};

/// `annotation_files` is null if `image_files` starts at the whole export. With `has_masks`, a
/// split is first looked for among those for segmentation.
VocFolders find_voc_folders(const ExportFiles& image_files, const ExportFiles* annotation_files,
                            const std::string& split, bool has_masks);

/// What a file in ImageSets lists, without extensions. Of one class's file, the images that have
/// that class.
std::vector<std::string> read_voc_split(const ExportFiles& files, const std::string& list);

/// Those of CVAT's labelmap.txt beside the folder of annotations, without the background.
std::vector<std::string> read_label_map(const ExportFiles& files, const std::string& annotations);

}  // namespace feedline
