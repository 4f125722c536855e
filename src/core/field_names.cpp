#include "feedline/detail/field_names.h"

#include <algorithm>
#include <initializer_list>

namespace feedline::detail {
namespace {

bool is_named(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name.substr(name.rfind('.') + 1)) > 0;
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

bool is_named_per_box(std::string_view name) {
  return is_named(name, {"labels", "label", "masks", "category", "categories", "category_id",
                         "category_ids", "classes", "id", "area", "iscrowd", "crowd", "difficult"});
}

bool may_be_boxes(const Field& field) {
  return field.kind == Kind::kArray && !field.shape.empty() && field.shape.back() == 4 &&
         is_named(field.name, {"bbox", "bboxes", "box"});
}

}  // namespace feedline::detail
