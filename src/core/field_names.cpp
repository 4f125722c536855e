#include "feedline/detail/field_names.h"

#include <algorithm>
#include <initializer_list>

namespace feedline::detail {
namespace {

bool is_named(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name.substr(name.rfind('.') + 1)) > 0;
}

std::optional<Kind> points_named(std::string_view name) {
  if (is_named(name, {"keypoints"})) return Kind::kKeypoints;
  return is_named(name, {"oriented_boxes"}) ? std::optional(Kind::kOrientedBoxes) : std::nullopt;
}

}  // namespace

std::optional<Kind> annotation_by_name(std::string_view name, Holding holding) {
  if (is_named(name, {"boxes"}) && holding != Holding::kFile) return Kind::kBoxes;
  // A mask with one axis is for tokens, not for pixels.
  if (is_named(name, {"mask", "masks", "segmentation_mask", "label_map"}) &&
      holding != Holding::kNumbers) {
    return Kind::kMask;
  }
  const bool is_for_classes =
      is_named(name, {"label", "labels", "annotation", "segmentation", "seg"}) ||
      name.ends_with("_mask") || name.starts_with("mask_");
  return is_for_classes && holding == Holding::kPicture ? std::optional(Kind::kMask) : std::nullopt;
}

std::optional<Kind> points_by_name(std::string_view name, const Shape& shape) {
  const std::optional<Kind> kind = points_named(name);
  if (!kind || shape.size() != 3) return std::nullopt;
  const bool fits = kind == Kind::kKeypoints ? shape[2] == 3 : shape[1] == 4 && shape[2] == 2;
  return fits ? kind : std::nullopt;
}

bool has_points_per_object(Kind kind, const Shape& shape) {
  return is_points(kind) && (shape.size() == 3 || (shape.size() == 2 && shape[1] > 3));
}

bool is_named_per_box(std::string_view name) {
  return is_named(
      name, {"labels", "label", "masks", "category", "categories", "category_id", "category_ids",
             "classes", "id", "area", "iscrowd", "crowd", "difficult", "num_keypoints"});
}

bool may_be_boxes(const Field& field) {
  return field.kind == Kind::kArray && !field.shape.empty() && field.shape.back() == 4 &&
         is_named(field.name, {"bbox", "bboxes", "box"});
}

std::optional<Kind> may_be_points(const Field& field) {
  return field.kind == Kind::kArray && !field.shape.empty() ? points_named(field.name)
                                                            : std::nullopt;
}

}  // namespace feedline::detail
