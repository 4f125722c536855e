// Draws that several ops make. Saved runs replay only while their order stays as it is.
#pragma once

#include <array>
#include <cmath>

#include "feedline/random.h"
#include "feedline/view.h"

namespace feedline {

inline double draw(std::array<double, 2> bounds, Rng& rng) {
  return rng.uniform(bounds[0], bounds[1]);
}

/// Its logarithm is uniform, so that a ratio is as likely as its inverse.
inline double draw_ratio(std::array<double, 2> bounds, Rng& rng) {
  return std::exp(rng.uniform(std::log(bounds[0]), std::log(bounds[1])));
}

/// A rectangle of this size, anywhere in an image that it fits.
inline Rect draw_place(Size size, Size image, Rng& rng) {
  const auto top = static_cast<int>(rng.integer(0, image.height - size.height));
  const auto left = static_cast<int>(rng.integer(0, image.width - size.width));
  return {top, left, size.height, size.width};
}

}  // namespace feedline
