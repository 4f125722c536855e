#include "kernels/patch.h"

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "core/edits.h"

namespace feedline {
namespace {

template <typename T>
T element(const PlainPatch& patch, int channel, int pixel) {
  if constexpr (std::is_same_v<T, std::uint8_t>) {
    if (patch.is_noise) return patch_bits(patch, channel, pixel) >> 56U;
    const float value = patch.value[channel];
    return value > 0 ? static_cast<T>(std::min(value, 255.0F)) : 0;
  } else {
    return patch_value<T>(patch, channel, pixel);
  }
}

/// Writes `kChannels` interleaved channels, from `first_channel` up.
template <int kChannels, typename T>
void write_plane(T* plane, int width, int first_channel, const PlainPatch patch) {
  const Rect& area = patch.area;
  const auto line = [&](int y) {
    return plane + (std::ptrdiff_t{y} * width + area.left) * kChannels;
  };
  for (int y = area.top; y < area.top + area.height; ++y) {
    T* output = line(y);
    if (y > area.top && !patch.is_noise) {
      std::copy_n(line(area.top), area.width * kChannels, output);
      continue;
    }
    for (int x = 0; x < area.width; ++x) {
      for (int channel = 0; channel < kChannels; ++channel) {
        *output++ = element<T>(patch, first_channel + channel, y * width + area.left + x);
      }
    }
  }
}

}  // namespace

void write_patch(std::byte* image, DType dtype, Size size, int channels, bool interleaved,
                 const Patch& patch) {
  const auto write = [&, plain = to_plain(patch)](auto zero) {
    auto* values = reinterpret_cast<decltype(zero)*>(image);
    if (interleaved && channels == 3) return write_plane<3>(values, size.width, 0, plain);
    for (int channel = 0; channel < channels; ++channel) {
      write_plane<1>(values + std::ptrdiff_t{channel} * size.height * size.width, size.width,
                     channel, plain);
    }
  };
  if (patch.area.width <= 0) return;
  if (dtype == DType::kUInt8) return write(std::uint8_t{});
  visit_float_type(dtype, write);
}

}  // namespace feedline
