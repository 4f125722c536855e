#pragma once

#include <cstdint>

#include "feedline/dtype.h"

namespace feedline {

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
