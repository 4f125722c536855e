// The sizes, views and random draws that several ops share. Saved runs replay only while the order
// of the draws stays as it is.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <string_view>

#include "core/sample_limits.h"
#include "core/text.h"
#include "feedline/error.h"
#include "feedline/ops/geometry.h"
#include "feedline/random.h"
#include "feedline/view.h"

namespace feedline {

/// Python's round(): ties go to the even neighbour.
inline double round_half_even(double value) {
  return value - std::remainder(value, 1.0);
}

/// `fill` has been checked.
inline Color color_of(const Fill& fill) {
  const auto [red, green, blue] = fill.levels;
  return {static_cast<std::uint8_t>(red), static_cast<std::uint8_t>(green),
          static_cast<std::uint8_t>(blue)};
}

inline std::array<int, 4> sides_of(Padding padding) {
  return {padding.left, padding.top, padding.right, padding.bottom};
}

/// Drops the fractions, as torchvision does, but leaves each side a pixel.
inline Size whole_size(std::string_view op, double height, double width) {
  if (std::max(height, width) > kMaxSide) {
    throw DataError(concat(op, " would make a side ", std::max(height, width), " pixels long"));
  }
  return {std::max(1, static_cast<int>(height)), std::max(1, static_cast<int>(width))};
}

inline View resized_view(Size input, Size size, Filter filter) {
  return {.window = View::whole(input).window, .size = size, .filter = filter};
}

inline View padded_view(Rect window, const Fill& fill, PaddingMode mode = PaddingMode::kConstant) {
  return {.window = window,
          .size = window.size(),
          .padding_mode = mode,
          .fill = color_of(fill),
          .mask_fill = fill.mask};
}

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
