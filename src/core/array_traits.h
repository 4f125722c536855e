// What an array's type and shape say.
#pragma once

#include <cstdint>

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

/// The height and width of an image of shape (height, width, channels).
inline Size packed_size(const Shape& shape) {
  return {static_cast<int>(shape[0]), static_cast<int>(shape[1])};
}

/// Calls `visit` with a zero of the integer type that `dtype` names. A bool counts as a uint8.
template <typename Visit>
auto visit_integer_type(DType dtype, Visit visit) {
  switch (dtype) {
    case DType::kUInt16: return visit(std::uint16_t{});
    case DType::kUInt32: return visit(std::uint32_t{});
    case DType::kUInt64: return visit(std::uint64_t{});
    case DType::kInt8: return visit(std::int8_t{});
    case DType::kInt16: return visit(std::int16_t{});
    case DType::kInt32: return visit(std::int32_t{});
    case DType::kInt64: return visit(std::int64_t{});
    default: return visit(std::uint8_t{});
  }
}

}  // namespace feedline
