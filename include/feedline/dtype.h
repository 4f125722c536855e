#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "feedline/choice.h"

namespace feedline {

enum class DType : std::uint8_t {
  kBool,
  kUInt8,
  kUInt16,
  kUInt32,
  kUInt64,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
  kComplex64,
  kComplex128,
};
Spelling spelling(DType);

/// Bytes per element.
std::size_t size_of(DType dtype);

/// The bits of a 16-bit float, laid out as CUDA's __half and __nv_bfloat16 are.
struct Float16 {
  std::uint16_t bits;
};
struct BFloat16 {
  std::uint16_t bits;
};

template <typename T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::kBool;
  } else if constexpr (std::is_integral_v<T>) {
    constexpr DType kNarrowest = std::is_signed_v<T> ? DType::kInt8 : DType::kUInt8;
    constexpr int kDoublings = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
    return static_cast<DType>(static_cast<int>(kNarrowest) + kDoublings);
  } else if constexpr (std::is_same_v<T, Float16>) {
    return DType::kFloat16;
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return DType::kBFloat16;
  } else if constexpr (std::is_same_v<T, float>) {
    return DType::kFloat32;
  } else {
    static_assert(std::is_same_v<T, double>, "no DType matches this type");
    return DType::kFloat64;
  }
}

}  // namespace feedline
