#include "kernels/patch.h"

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "core/edits.h"
#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/patch.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>

#include "kernels/narrow-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {

/// A patch's lines in one plane, or in an interleaved image.
template <typename T>
struct PatchLines {
  T* first;
  std::ptrdiff_t pitch;
  int count;
  int length;    // In elements.
  int channels;  // In each line.
  int first_channel;
  int first_pixel;
  int image_width;
};

/// Draws `first`, `first + step` and so on. It is standard_normal() in stages, so that the compiler
/// can vectorise the series.
template <typename T>
void write_noise(T* output, int count, std::uint64_t key, std::uint64_t first, int step) {
  int x = 0;
#if HWY_TARGET != HWY_SCALAR
  constexpr int kLanes = hn::MaxLanes(DF());
  constexpr int kBlock = 128;
  while (count - x >= kLanes) {
    const int length = std::min(kBlock, (count - x) / kLanes * kLanes);
    std::uint64_t bits[kBlock];
    float squares[kBlock];
    float sines[kBlock];
    for (int at = 0; at < length; ++at) {
      bits[at] = noise_bits(key, first + std::int64_t{x + at} * step);
    }
    for (int at = 0; at < length; ++at) {
      squares[at] = squared_radius(bits[at] >> 32U);
      sines[at] = sine_of_angle(bits[at]);
    }
    for (int at = 0; at < length; at += kLanes, x += kLanes) {
      store_narrowed(hn::Mul(hn::Sqrt(hn::LoadU(DF(), squares + at)), hn::LoadU(DF(), sines + at)),
                     output + x);
    }
  }
#endif
  for (; x < count; ++x) {
    output[x] = narrow<T>(standard_normal(noise_bits(key, first + std::int64_t{x} * step)));
  }
}

inline void write_noise(std::uint8_t* output, int count, std::uint64_t key, std::uint64_t first,
                        int step) {
  for (int x = 0; x < count; ++x) {
    output[x] = noise_bits(key, first + std::int64_t{x} * step) >> 56U;
  }
}

template <typename T>
T plain_value(float value) {
  if constexpr (std::is_same_v<T, std::uint8_t>) {
    return value > 0 ? static_cast<T>(std::min(value, 255.0F)) : 0;
  } else {
    return narrow_any<T>(value);
  }
}

template <typename T>
void write_lines(const PatchLines<T>& lines, const PlainPatch& patch) {
  constexpr int kLinesAhead = 8;
  for (int y = 0; y < lines.count; ++y) {
    T* line = lines.first + y * lines.pitch;
    // The image was most likely written past the cache.
    for (int x = 0; y + kLinesAhead < lines.count && x < lines.length; x += 64 / sizeof(T)) {
      hwy::Prefetch(line + kLinesAhead * lines.pitch + x);
    }
    if (patch.is_noise) {
      write_noise(line, lines.length, patch.noise_key,
                  noise_place(lines.first_channel, lines.first_pixel + y * lines.image_width),
                  kMaxChannels / lines.channels);
    } else if (y > 0) {
      std::copy_n(lines.first, lines.length, line);
    } else {
      for (int x = 0; x < lines.length; ++x) {
        line[x] = plain_value<T>(patch.value[lines.first_channel + x % lines.channels]);
      }
    }
  }
}

void patch_image(std::byte* image, DType dtype, Size size, int channels, bool interleaved,
                 const PlainPatch& patch) {
  const int packed = interleaved ? channels : 1;
  const int first_pixel = patch.area.top * size.width + patch.area.left;
  const auto write = [&]<typename T>(T /*zero*/) {
    for (int channel = 0; channel < channels; channel += packed) {
      T* plane = reinterpret_cast<T*>(image) + std::ptrdiff_t{channel} * size.height * size.width;
      write_lines<T>({.first = plane + std::ptrdiff_t{first_pixel} * packed,
                      .pitch = std::ptrdiff_t{size.width} * packed,
                      .count = patch.area.height,
                      .length = patch.area.width * packed,
                      .channels = packed,
                      .first_channel = channel,
                      .first_pixel = first_pixel,
                      .image_width = size.width},
                     patch);
    }
  };
  if (dtype == DType::kUInt8) return write(std::uint8_t{});
  visit_float_type(dtype, write);
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(patch_image);

void write_patch(std::byte* image, DType dtype, Size size, int channels, bool interleaved,
                 const Patch& patch) {
  HWY_DYNAMIC_DISPATCH(patch_image)(image, dtype, size, channels, interleaved, to_plain(patch));
}

}  // namespace feedline
#endif
