// Sizes, areas and orientations of images, and the maps of the plane that views and warps stand
// for.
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

/// It ignores the pixel limit, since a view may be larger, if only a part of it is ever made.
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

/// How to turn stored pixels upright: flip them, and then swap the axes.
struct Orientation {
  bool flip_horizontal = false;
  bool flip_vertical = false;
  bool transpose = false;

  /// `number` is from 1 to 8.
  static constexpr Orientation from_exif(int number) {
    return {.flip_horizontal = number == 2 || number == 3 || number >= 7,
            .flip_vertical = number == 3 || number == 4 || number == 6 || number == 7,
            .transpose = number >= 5};
  }

  constexpr bool changes_nothing() const {
    return !flip_horizontal && !flip_vertical && !transpose;
  }

  constexpr Size applied_to(Size stored) const {
    return transpose ? Size(stored.width, stored.height) : stored;
  }
};

inline constexpr Matrix kIdentity = {1, 0, 0, 0, 1, 0, 0, 0, 1};

struct Point {
  double x;
  double y;
};

/// Where each place in the input goes. The second throws DataError if the warp has no inverse.
Matrix forward_map(const View& view);
Matrix forward_map(const Warp& warp);

/// The map that applies `first` and then `second`.
Matrix compose(const Matrix& first, const Matrix& second);

/// Whether it only moves, scales and flips each axis.
constexpr bool keeps_axes(const Matrix& map) {
  return map[1] == 0 && map[3] == 0 && map[6] == 0 && map[7] == 0;
}

Point map_point(const Matrix& map, Point point);

}  // namespace feedline
