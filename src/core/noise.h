// Noise that is the same, bit for bit, on every CPU and GPU. The GPU kernel compiles this file too.
//
// Maths libraries differ in their last bits, so it uses only operations that IEEE 754 defines
// exactly, and series in place of the logarithm and the sine.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/levels.h"

namespace feedline {

/// A product that is rounded before anything is added to it. The host's flags already forbid
/// fusing.
FEEDLINE_ANY_DEVICE float times(float a, float b) {
#ifdef __CUDA_ARCH__
  return __fmul_rn(a, b);
#else
  return a * b;
#endif
}

/// 64 random bits for each element. `key` must be random already.
FEEDLINE_ANY_DEVICE std::uint64_t noise_bits(std::uint64_t key, std::uint64_t element) {
  constexpr std::uint64_t kOdd = 0xd6e8feb86659fd93U;
  std::uint64_t x = key + element * 0x9e3779b97f4a7c15U;
  x = (x ^ (x >> 32U)) * kOdd;
  x = (x ^ (x >> 32U)) * kOdd;
  return x ^ (x >> 32U);
}

/// The natural logarithm of a positive, normal number, within 2e-6.
FEEDLINE_ANY_DEVICE float series_log(float x) {
  // x = mantissa * 2^exponent, with the mantissa between the roots of 1/2 and 2.
  constexpr std::int32_t kRootOfHalf = 0x3f3504f3;
  const auto bits = same_bits<std::int32_t>(x);
  const std::int32_t exponent = (bits - kRootOfHalf) >> 23;
  const auto mantissa = same_bits<float>(bits - exponent * (1 << 23));
  const float ratio = (mantissa - 1) / (mantissa + 1);
  const float square = times(ratio, ratio);
  return times(ratio, 2 + times(square, 2.0F / 3 + times(square, 2.0F / 5))) +
         times(static_cast<float>(exponent), 0.693147181F);
}

/// The sine of an angle from -pi/2 to pi/2, within 4e-6.
FEEDLINE_ANY_DEVICE float series_sine(float angle) {
  const float square = times(angle, angle);
  const float tail = 1.0F / 120 - times(square, 1.0F / 5040 - times(square, 1.0F / 362880));
  return times(angle, 1 - times(square, 1.0F / 6 - times(square, tail)));
}

/// Box and Muller's method takes 24 bits from the top of each half: one for the radius, and one for
/// the angle.
FEEDLINE_ANY_DEVICE float squared_radius(std::uint32_t high) {
  const auto steps = static_cast<float>(static_cast<std::int32_t>(high >> 8U) + 1);
  return times(-2, series_log(times(steps, 0x1p-24F)));
}

FEEDLINE_ANY_DEVICE float sine_of_angle(std::uint32_t low) {
  const auto steps = static_cast<float>(static_cast<std::int32_t>(low >> 8U) - 0x800000);
  return series_sine(times(steps + 0.5F, 3.14159265F * 0x1p-24F));
}

FEEDLINE_ANY_DEVICE float standard_normal(std::uint64_t bits) {
  return times(sqrtf(squared_radius(static_cast<std::uint32_t>(bits >> 32U))),
               sine_of_angle(static_cast<std::uint32_t>(bits)));
}

}  // namespace feedline
