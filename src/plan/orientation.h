#pragma once

#include "feedline/view.h"

namespace feedline {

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

}  // namespace feedline
