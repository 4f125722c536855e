// Filters that are not separable, and so see each pixel's whole neighbourhood. They work in place.
#pragma once

#include <span>

#include "feedline/scene.h"

namespace feedline {

struct Offset {
  int down = 0;
  int across = 0;
  bool operator==(const Offset&) const = default;
};

/// Each level becomes the rounded mean of those at `offsets` from it, of which there are 1 to 255.
/// Beyond its edges the image is mirrored, without repeating the edge.
void take_means(Pixels pixels, std::span<const Offset> offsets);

/// Each level becomes the median of the square that reaches `radius` pixels from it, which is from
/// 1 to 127. Beyond the image its edges are repeated.
void take_medians(Pixels pixels, int radius);

}  // namespace feedline
