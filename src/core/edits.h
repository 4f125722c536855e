// What erasing and mixing do to one element. The GPU kernel compiles this file too.
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/levels.h"
#include "core/noise.h"
#include "feedline/view.h"

namespace feedline {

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
