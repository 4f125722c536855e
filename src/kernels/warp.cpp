// The result is made in runs along its rows, in three steps: locate each pixel's source, copy the
// bytes around it side by side, and blend those. Only the copy knows about edges, and it is
// scalar: NEON has no gather, and x86's is no faster than plain loads.
//
// Each lane does the same IEEE operations in the same order, none of them fused, so no bit depends
// on the instruction set. The filters and the treatment of edges are Pillow's.
#include "kernels/warp.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/interleave.h"

#define FEEDLINE_AVX512
#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/warp.cpp"
#include <hwy/foreach_target.h>

#include "kernels/warp_neighbours-inl.h"
#include "kernels/warp_sources-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {
namespace warping {

template <typename Visit>
HWY_INLINE void for_each_run(Size size, Visit visit) {
  for (int row = 0; row < size.height; ++row) {
    for (int column = 0; column < size.width; column += kLongestRun) {
      visit(Run{row, column, std::min(kLongestRun, size.width - column)});
    }
  }
}

template <int kChannels>
void copy_nearest(Pixels from, Color fill, const Sources& sources, int length, std::uint8_t* to) {
  // An RGB pixel moves fastest as a word, with a byte of the next: so not the last of either side.
  constexpr std::size_t kMoved = kChannels == 3 ? 4 : 1;
  const std::uint32_t last = from.size.height * from.size.width - 1;
  const auto copy_exactly = [&](std::ptrdiff_t i) {
    const std::ptrdiff_t at = sources.position[i];
    std::memcpy(to + i * kChannels, at < 0 ? fill.data() : from.data + at * kChannels, kChannels);
  };
#pragma GCC unroll 4
  for (std::ptrdiff_t i = 0; i < length - 1; ++i) {
    const std::size_t at = static_cast<std::uint32_t>(sources.position[i]);
    if (HWY_LIKELY(at < last)) {
      std::memcpy(to + i * kChannels, from.data + at * kChannels, kMoved);
    } else {
      copy_exactly(i);
    }
  }
  copy_exactly(length - 1);
}

template <int kChannels>
void warp_nearest(Pixels from, const Warp& warp, std::uint8_t* to) {
  Sources sources;
  for_each_run(warp.size, [&](Run run) HWY_ATTR {
    locate<1>(warp.to_input, from.size, run, sources);
    copy_nearest<kChannels>(from, warp.fill, sources, run.length, to);
    to += run.length * kChannels;
  });
}

template <int kChannels, int kTaps>
void warp_filtered(Pixels from, const Warp& warp, std::uint8_t* to) {
  Sources sources;
  Neighbours<kChannels, kTaps> neighbours(warp.fill);
  std::array<std::uint8_t, kChannels * kLongestRun> levels;
  const Planes<std::uint8_t> planes = {levels.data(), kLongestRun, kChannels};
  for_each_run(warp.size, [&](Run run) HWY_ATTR {
    locate<kTaps>(warp.to_input, from.size, run, sources);
    neighbours.collect(from, sources, run.length);
    neighbours.blend(sources, run.length, planes);
    merge_pixels(planes, run.length, to);
    to += run.length * kChannels;
  });
}

template <int kChannels>
void warp_channels(Pixels from, const Warp& warp, std::uint8_t* to) {
  switch (warp.interpolation) {
    case Interpolation::kNearest: return warp_nearest<kChannels>(from, warp, to);
    case Interpolation::kBilinear: return warp_filtered<kChannels, 2>(from, warp, to);
    case Interpolation::kBicubic: return warp_filtered<kChannels, 4>(from, warp, to);
    case Interpolation::kLanczos: return;  // The scene has refused it.
  }
}

}  // namespace warping

void warp_image(Pixels from, const Warp& warp, std::uint8_t* to) {
  if (from.channels == 1) return warping::warp_channels<1>(from, warp, to);
  warping::warp_channels<3>(from, warp, to);
}

void find_nearest(Size input, const Warp& warp, std::int32_t* nearest) {
  warping::Sources sources;
  warping::for_each_run(warp.size, [&](warping::Run run) HWY_ATTR {
    warping::locate<1>(warp.to_input, input, run, sources);
    nearest = std::copy_n(sources.position.data(), run.length, nearest);
  });
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(warp_image);
HWY_EXPORT(find_nearest);

void warp_pixels(Pixels from, const Warp& warp, Pixels to) {
  HWY_DYNAMIC_DISPATCH(warp_image)(from, warp, to.data);
}

void warp_positions(Size input, const Warp& warp, std::span<std::int32_t> nearest) {
  HWY_DYNAMIC_DISPATCH(find_nearest)(input, warp, nearest.data());
}

}  // namespace feedline
#endif
