// A YOLO label file: a line for each object, with its class and then fractions of the image.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "sources/labelling/labelled_images.h"
#include "sources/labelling/yolo_config.h"

namespace feedline {

struct YoloLineFormat {
  /// The label of each class number, or one of the two below.
  std::span<const std::int32_t> labels = {};
  static constexpr std::int32_t kNoSuchClass = -2;
  static constexpr std::int32_t kNotWanted = -1;

  KeypointShape keypoints = {};  ///< If it has points, lines are poses.
  bool keeps_points = false;     ///< Those of polygons and poses.
  bool needs_polygons = false;
  bool needs_four_corners = false;  ///< Unless it is a plain box.
  bool may_have_tracks = false;     ///< A whole number after the rest.
};

/// An object's numbers are its polygon, or its keypoints with three numbers each. A line that
/// repeats an earlier one is left out. Throws DataError, with the line.
ImageObjects parse_yolo_labels(std::string_view text, const YoloLineFormat& format);

}  // namespace feedline
