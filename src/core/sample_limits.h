// What one sample may cost. Each is checked before the memory is allocated.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/text.h"
#include "feedline/error.h"
#include "feedline/view.h"

namespace feedline {

inline constexpr std::int64_t kMaxPixels = 250'000'000;
inline constexpr std::size_t kMaxSampleBytes = std::size_t{1} << 30U;
inline constexpr int kMaxJpegScans = 500;
/// Of any image, window or padding. It keeps sums of a few such lengths within an int.
inline constexpr int kMaxSide = 1 << 28;

/// A worker gives back scratch memory above this, so that one huge sample costs nothing after it.
inline constexpr std::size_t kScratchKeptBytes = std::size_t{8} << 20U;

inline bool within_pixel_limit(Size size) {
  return std::int64_t{size.height} * size.width <= kMaxPixels;
}

inline void check_pixel_limit(Size size) {
  if (within_pixel_limit(size)) return;
  throw DataError(concat("an image of ", size.width, "x", size.height, " is over the limit of ",
                         kMaxPixels / 1'000'000, " megapixels"));
}

}  // namespace feedline
