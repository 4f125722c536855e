// Which sizes and areas a plan can work with.
#pragma once

#include <cstdint>

#include "core/sample_limits.h"
#include "feedline/view.h"

namespace feedline {

/// A pass's tables grow with the sides. After a longer one than this, they are given back.
inline constexpr int kLongSide = 1 << 16;

constexpr bool is_possible_side(std::int64_t side) {
  return side >= 1 && side <= kMaxSide;
}

/// The pixel limit is another matter: a view may be larger, if only a part of it is ever made.
constexpr bool is_possible(Size size) {
  return is_possible_side(size.height) && is_possible_side(size.width);
}

/// Whether `length` samples from `start` on are among `side` of them.
constexpr bool is_inside(int start, int length, int side) {
  return start >= 0 && length >= 0 && length <= side - start;
}

constexpr bool is_inside(Rect area, Size image) {
  return is_inside(area.top, area.height, image.height) &&
         is_inside(area.left, area.width, image.width);
}

/// For an image or a mask that is held whole, whose pixels the kernels number in 32 bits. Throws
/// DataError.
inline void check_held_size(Size size) {
  check_pixel_limit(size);
  if (std::int64_t{size.height} * size.width <= INT32_MAX) return;
  throw DataError(concat("an image of ", size.width, "x", size.height, " has more than the ",
                         INT32_MAX, " pixels that can be held at once. Crop or resize it first"));
}

}  // namespace feedline
