// What one of Pascal VOC's XML files says.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sources/labelling/labelled_images.h"

namespace feedline {

struct VocFile {
  std::string file_name;
  Size size = {};  ///< Zero if it is not stated.
  /// In pixels from the image's corner, with no labels yet. Their numbers are their polygons.
  ImageObjects annotation;
  std::vector<std::string> names;  ///< Of each object's class.
};

/// Nothing for XML of another kind. `one_based` is as in VocOptions. Throws DataError, with the
/// line.
std::optional<VocFile> parse_voc(std::string_view xml, std::optional<bool> one_based);

}  // namespace feedline
