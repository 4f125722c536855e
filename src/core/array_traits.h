// What an array's type and shape say.
#pragma once

#include "feedline/tensor.h"
#include "feedline/view.h"

namespace feedline {

constexpr bool is_integer(DType dtype) {
  return dtype >= DType::kUInt8 && dtype <= DType::kInt64;
}

/// The height and width of a mask, or of a planar image, of this shape.
inline Size picture_size(const Shape& shape) {
  return {static_cast<int>(shape[shape.size() - 2]), static_cast<int>(shape.back())};
}

/// Those of an image of shape (height, width, channels).
inline Size packed_size(const Shape& shape) {
  return {static_cast<int>(shape[0]), static_cast<int>(shape[1])};
}

}  // namespace feedline
