// The fields that Coco, Yolo and Voc all give.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>

#include "feedline/sources/coco.h"

namespace feedline {

/// `others` come before the masks.
inline Schema detection_schema(CocoMasks masks, const Schema& others = {}) {
  // Not through tied_to_boxes(), whose copy of a shape this short makes GCC 14 warn wrongly.
  Schema schema = {Field::image("image"),
                   Field::boxes("boxes"),
                   Field{"labels", Kind::kLabel, DType::kInt64, {kVarying}, true},
                   Field{"crowd", Kind::kArray, DType::kBool, {kVarying}, true},
                   Field::array("image_id", DType::kInt64, {}),
                   Field::array("original_size", DType::kInt64, {2}),
                   Field::transform("transform")};
  schema.insert(schema.end(), others.begin(), others.end());
  if (masks == CocoMasks::kSemantic) schema.push_back(Field::mask("mask"));
  if (masks == CocoMasks::kInstance) {
    schema.push_back(
        Field::mask("masks", DType::kUInt8, {kVarying, kVarying, kVarying}).tied_to_boxes());
  }
  return schema;
}

/// Gives `value` the instance or semantic masks of so many objects. It calls
/// `draw(position, number, plane)` to paint each, and `label_of(position)` for its label.
void draw_masks(CocoMasks masks, std::size_t objects, Size size, Value& value, const auto& label_of,
                const auto& draw) {
  if (masks == CocoMasks::kInstance) {
    const std::span planes =
        value.allocate<std::uint8_t>({static_cast<std::int64_t>(objects), size.height, size.width});
    std::ranges::fill(planes, 0);
    for (std::size_t at = 0; at < objects; ++at) {
      draw(at, std::uint8_t{1}, &planes[at * size.height * size.width]);
    }
    return;
  }
  const auto draw_labels = [&]<typename T>(T background) {
    const std::span plane = value.allocate<T>({size.height, size.width});
    std::ranges::fill(plane, background);
    for (std::size_t at = 0; at < objects; ++at)
      draw(at, static_cast<T>(label_of(at)), plane.data());
  };
  // The loader widens it after the ops, which leave fewer pixels as a rule.
  bool are_small = true;
  for (std::size_t at = 0; at < objects; ++at)
    are_small &= std::in_range<std::uint8_t>(label_of(at));
  are_small ? draw_labels(std::uint8_t{0}) : draw_labels(std::int64_t{0});
}

}  // namespace feedline
