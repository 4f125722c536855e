// The files that describe a YOLO data set. The parsers throw DataError, with the line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace feedline {

struct KeypointShape {
  int points = 0;
  int numbers = 0;  ///< Of each point: 2, or 3 with its visibility.
};

struct YoloSplit {
  std::string name;
  std::vector<std::string> entries;  ///< Folders and lists, as they are written.
};

struct YoloConfig {
  std::string root;  ///< Its `path`.
  std::vector<YoloSplit> splits;
  /// By number. One that no class has is empty.
  std::vector<std::string> names;
  std::string names_file;  ///< If the names lie there instead.
  int class_count = 0;     ///< Zero unless it is stated.
  KeypointShape keypoints;
  std::vector<int> flip_idx;
  bool is_from_roboflow = false;
};

/// Throws DataError unless it has 1 to 10,000 points of 2 or 3 numbers.
KeypointShape checked_keypoint_shape(const std::vector<int>& extents);

/// Ultralytics' data.yaml. Its `download` is never looked at.
YoloConfig parse_data_yaml(std::string_view text);
/// Darknet's obj.data.
YoloConfig parse_darknet_data(std::string_view text);
/// A name on each line, as in classes.txt and obj.names.
std::vector<std::string> parse_class_names(std::string_view text);
/// Label Studio's notes.json. There are none in any other file of that name.
std::vector<std::string> parse_label_studio_notes(std::string_view text);

}  // namespace feedline
