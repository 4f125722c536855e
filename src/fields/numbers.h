// Reads numbers of whatever type a source gave them.
#pragma once

#include <cstddef>
#include <cstring>

#include "core/array_traits.h"
#include "core/edits.h"
#include "feedline/schema.h"

namespace feedline {

inline bool holds_reals(const Field& field) {
  return (field.kind == Kind::kLabel || field.kind == Kind::kArray) &&
         field.dtype <= DType::kFloat64;
}

/// It is exact for every number that could be a class or a time.
inline double load_real(const std::byte* bytes, DType dtype) {
  const auto load = [&](auto number) {
    std::memcpy(&number, bytes, sizeof(number));
    return number;
  };
  if (dtype == DType::kFloat64) return load(0.0);
  if (is_level_type(dtype)) {
    return visit_float_type(dtype, [&](auto zero) { return widen(load(zero)); });
  }
  return visit_integer_type(dtype, [&](auto zero) { return static_cast<double>(load(zero)); });
}

}  // namespace feedline
