// How a uint8 level becomes a float. The GPU kernel compiles this file too.
#pragma once

#include <cstdint>
#include <cstring>

#include "feedline/dtype.h"

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#define FEEDLINE_ANY_DEVICE __host__ __device__ __forceinline__
#else
#define FEEDLINE_ANY_DEVICE inline
#endif

namespace feedline {

inline constexpr int kMaxChannels = 3;

/// A Conversion as plain data, which can be a kernel's argument. With kUInt8, levels stay as is.
struct LevelMap {
  DType dtype = DType::kUInt8;
  float offset[kMaxChannels] = {};
  float scale[kMaxChannels] = {};
};

/// std::bit_cast, which device code cannot call.
template <typename To, typename From>
FEEDLINE_ANY_DEVICE To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof(to));
  return to;
}

/// Rounds to nearest, ties to even. `value` is never NaN.
template <typename T>
FEEDLINE_ANY_DEVICE T narrow(float value);

template <>
FEEDLINE_ANY_DEVICE float narrow<float>(float value) {
  return value;
}

template <>
FEEDLINE_ANY_DEVICE BFloat16 narrow<BFloat16>(float value) {
#ifdef __CUDA_ARCH__
  return {__bfloat16_as_ushort(__float2bfloat16_rn(value))};
#else
  const std::uint32_t bits = same_bits<std::uint32_t>(value);
  return {static_cast<std::uint16_t>((bits + 0x7fffU + ((bits >> 16U) & 1U)) >> 16U)};
#endif
}

/// Float32 bit patterns that narrowing to float16 needs.
namespace half {
inline constexpr std::uint32_t kSmallestNormal = 113U << 23U;
inline constexpr std::uint32_t kExponentGap = 112U << 23U;
inline constexpr std::uint32_t kInfinity = 0x7c00U;
/// Floats near 0.5 are 2^-24 apart, as float16's subnormals are, so adding it does the rounding.
inline constexpr float kSubnormalRounder = 0.5F;
}  // namespace half

template <>
FEEDLINE_ANY_DEVICE Float16 narrow<Float16>(float value) {
#ifdef __CUDA_ARCH__
  return {__half_as_ushort(__float2half_rn(value))};
#else
  const std::uint32_t sign = (same_bits<std::uint32_t>(value) >> 16U) & 0x8000U;
  const std::uint32_t size = same_bits<std::uint32_t>(value) & 0x7fffffffU;
  const std::uint32_t rounded =
      size < half::kSmallestNormal
          ? same_bits<std::uint32_t>(__builtin_fabsf(value) + half::kSubnormalRounder) -
                same_bits<std::uint32_t>(half::kSubnormalRounder)
          : (size - half::kExponentGap + 0xfffU + ((size >> 13U) & 1U)) >> 13U;
  return {
      static_cast<std::uint16_t>(sign | (rounded < half::kInfinity ? rounded : half::kInfinity))};
#endif
}

template <typename T>
FEEDLINE_ANY_DEVICE T convert_level(std::uint8_t level, float offset, float scale) {
  return narrow<T>((static_cast<float>(level) - offset) * scale);
}

/// Whether levels can be converted to `dtype`.
inline bool is_level_type(DType dtype) {
  return dtype == DType::kFloat32 || dtype == DType::kFloat16 || dtype == DType::kBFloat16;
}

/// Calls `visit` with a zero of the float type that `dtype` names.
template <typename Visit>
auto visit_float_type(DType dtype, Visit visit) {
  if (dtype == DType::kFloat16) return visit(Float16{});
  if (dtype == DType::kBFloat16) return visit(BFloat16{});
  return visit(float{});
}

}  // namespace feedline
