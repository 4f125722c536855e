// The views that several ops are made of.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "core/sample_limits.h"
#include "core/text.h"
#include "feedline/error.h"
#include "feedline/ops/geometry.h"
#include "ops/affine.h"

namespace feedline {

/// Beyond any real use, and it keeps products with a side finite and exact enough.
inline constexpr double kLargestScale = 1e6;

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

}  // namespace feedline
