// What a field's name says that it is, for every source that is not told its kind.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "feedline/schema.h"

namespace feedline::detail {

/// Returns what messages call a field of this kind, such as "an image".
std::string_view kind_phrase(Kind kind);

/// What a field beside an image holds.
enum class Holding : std::uint8_t {
  kPicture,  ///< An image's file or object, or integers with the image's own height and width.
  kFile,     ///< A path, or bytes.
  kGrid,     ///< Other numbers with two axes or more.
  kNumbers,
};

/// kMask or kBoxes, or nothing if the name makes it neither. Of a name such as "objects.boxes", the
/// last part counts.
std::optional<Kind> annotation_by_name(std::string_view name, Holding holding);

/// kKeypoints or kOrientedBoxes for numbers beside an image that have both the name and the shape
/// of that kind. Other shapes can be read in several ways, so they need their kind stated.
std::optional<Kind> points_by_name(std::string_view name, const Shape& shape);

constexpr bool is_points(Kind kind) {
  return kind == Kind::kKeypoints || kind == Kind::kOrientedBoxes;
}

/// Whether it holds points, and its first axis counts objects. Beside boxes it is tied to them.
bool has_points_per_object(Kind kind, const Shape& shape);

/// Whether a field of this name is dropped with the boxes, if it has a row for each.
bool is_named_per_box(std::string_view name);

/// Whether a plain array is named as boxes often are when their format is another than ours.
bool may_be_boxes(const Field& field);

/// The kind of points that a plain array is named as, if any.
std::optional<Kind> may_be_points(const Field& field);

}  // namespace feedline::detail
