// Which keypoints a COCO file has, and which of them are left and right.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "sources/coco/coco_file.h"

namespace feedline {

/// One list of points for all the categories, in which points of one name share a place.
class PoseLayout {
 public:
  PoseLayout() = default;
  /// Throws DataError if no annotation has keypoints and no category names any.
  explicit PoseLayout(const CocoFile& file);

  /// Whether it has no point that is there, or as many as its category.
  bool fits(const CocoFile& file, const CocoAnnotation& annotation) const;
  /// Of one that fits. `points` has three numbers for each of `names`.
  void write(const CocoFile& file, const CocoAnnotation& annotation, std::span<float> points) const;

  /// If no category has any, the points' positions.
  std::vector<std::string> names;
  std::vector<std::array<int, 2>> skeleton;
  std::vector<int> flip_idx;

 private:
  const std::vector<int>& places_of(std::int64_t category) const;

  std::map<std::int64_t, std::vector<int>> places_;  // Of each category's points, if it names any.
  std::vector<int> in_order_;                        // For the other categories.
};

/// The table for points with names such as "left_eye", "LShoulder" or "paw_r". It is empty unless
/// some have a twin, and the name of each other one has neither a side nor a number.
std::vector<int> flip_idx_from_names(std::span<const std::string> names);

}  // namespace feedline
