// What erasing and mixing do to one element. The GPU kernel compiles this file too.
//
// The results are the same, bit for bit, on every CPU and GPU. Maths libraries differ in their last
// bits, so the noise uses only operations that IEEE 754 defines exactly, and series in place of the
// logarithm and the sine.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "core/levels.h"
#include "feedline/view.h"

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

struct Patch;
struct Mix;

/// A Patch as plain data, which can be copied to a GPU. All zeros is no patch.
struct PlainPatch {
  Rect area;
  float value[kMaxChannels] = {};
  bool is_noise = false;
  std::uint64_t noise_key = 0;
};
PlainPatch to_plain(const Patch& patch);

/// A Mix as plain data.
struct PlainMix {
  enum class Kind : std::uint8_t { kNone, kBlend, kBox };
  Kind kind = Kind::kNone;
  float own_share = 1;
  Rect box = {};
};
PlainMix to_plain(const Mix& mix);

/// What a GPU does to converted images: first each one's patches, in order, and then the mix.
struct Edits {
  const PlainPatch* patches = nullptr;  ///< In device memory. Each image's unused ones come last.
  int patches_per_image = 0;
  PlainMix mix = {};
  /// The first row's partner is the last one stored. In a part of a batch that is an extra row,
  /// which has levels and patches and is not delivered.
  bool has_extra_row = false;

  bool empty() const { return patches_per_image == 0 && mix.kind == PlainMix::Kind::kNone; }
};

FEEDLINE_ANY_DEVICE bool contains(const Rect& area, int y, int x) {
  return y >= area.top && y < area.top + area.height && x >= area.left &&
         x < area.left + area.width;
}

/// What CUDA narrows any NaN to, in either 16-bit type.
inline constexpr std::uint16_t kNarrowNaN = 0x7fff;

/// narrow(), for a value that may be NaN.
template <typename T>
FEEDLINE_ANY_DEVICE T narrow_any(float value) {
  if constexpr (!std::is_same_v<T, float>) {
    if ((same_bits<std::uint32_t>(value) & 0x7fffffffU) > 0x7f800000U) return {kNarrowNaN};
  }
  return narrow<T>(value);
}

FEEDLINE_ANY_DEVICE float widen(float value) {
  return value;
}

FEEDLINE_ANY_DEVICE float widen(BFloat16 value) {
  return same_bits<float>(std::uint32_t{value.bits} << 16U);
}

FEEDLINE_ANY_DEVICE float widen(Float16 value) {
#ifdef __CUDA_ARCH__
  return __half2float(__ushort_as_half(value.bits));
#else
  const std::uint32_t size = value.bits & 0x7fffU;
  // Twice the gap takes the largest exponent, of infinity and NaN, to float32's.
  const std::uint32_t wide = (size << 13U) + half::kExponentGap * (size < half::kInfinity ? 1 : 2);
  const float magnitude =
      wide < half::kSmallestNormal ? static_cast<float>(size) * 0x1p-24F : same_bits<float>(wide);
  return value.bits == size ? magnitude : -magnitude;
#endif
}

/// Indexing by a variable would move the array from a GPU's registers to memory.
FEEDLINE_ANY_DEVICE float pick(const float (&three)[kMaxChannels], int channel) {
  if (channel == 0) return three[0];
  return channel == 1 ? three[1] : three[2];
}

/// Which draw of its patch's noise an element gets, in any layout. `pixel` counts line by line.
FEEDLINE_ANY_DEVICE std::uint64_t noise_place(int channel, int pixel) {
  return static_cast<std::uint64_t>(pixel) * kMaxChannels + channel;
}

template <typename T>
FEEDLINE_ANY_DEVICE T patch_value(const PlainPatch& patch, int channel, int pixel) {
  if (!patch.is_noise) return narrow_any<T>(pick(patch.value, channel));
  return narrow<T>(standard_normal(noise_bits(patch.noise_key, noise_place(channel, pixel))));
}

/// Worked out in float32, and rounded to T once.
template <typename T>
FEEDLINE_ANY_DEVICE T blend(T own, T partner, float own_share) {
  return narrow_any<T>(times(widen(partner), 1 - own_share) + times(widen(own), own_share));
}

}  // namespace feedline
