// Each row is filtered across into a ring of 16-bit lines, and the ring is filtered down into the
// image. A row is read before it is written, so this works in place, and within the cache.
#include "kernels/blur.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>

#include "core/arithmetic.h"
#include "core/planes.h"
#include "core/scratch.h"
#include "kernels/mirror.h"

#define FEEDLINE_AVX512
#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/blur.cpp"
#include <hwy/foreach_target.h>

#include "kernels/levels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {

constexpr int kFractionBits = 6;  // The most that lets a lane hold the sum of two levels.
/// Vectors that share the loading of a tap.
constexpr std::size_t kBlock = std::min<std::size_t>(4, kLineSlack / kLanes);

/// The two lines that get one weight.
struct Tap {
  const std::int16_t* before;
  const std::int16_t* after;
  std::int16_t weight;
};

HWY_INLINE void put(Levels value, std::int16_t* at) {
  hn::StoreU(value, Wide(), at);
}

HWY_INLINE void put(Levels value, std::uint8_t* at) {
  const Levels half = hn::Set(Wide(), 1 << (kFractionBits - 1));
  store_levels(hn::ShiftRight<kFractionBits>(hn::Add(value, half)), Wide(), at);
}

/// It weighs differences from the centre, so that no rounding disturbs an even area.
template <typename T>
HWY_INLINE void filter(const std::int16_t* centre, std::span<const Tap> taps, std::size_t count,
                       T* HWY_RESTRICT output) {
  for (std::size_t x = 0; x < count; x += kBlock * kLanes) {
    std::array<Levels, kBlock> sum;
    std::array<Levels, kBlock> twice;
    for (std::size_t i = 0; i < kBlock; ++i) {
      sum[i] = hn::LoadU(Wide(), centre + x + i * kLanes);
      twice[i] = hn::Add(sum[i], sum[i]);
    }
    for (const Tap& tap : taps) {
      const Levels weight = hn::Set(Wide(), tap.weight);
      for (std::size_t i = 0; i < kBlock; ++i) {
        const Levels both = hn::Add(hn::LoadU(Wide(), tap.before + x + i * kLanes),
                                    hn::LoadU(Wide(), tap.after + x + i * kLanes));
        sum[i] = hn::Add(sum[i], hn::MulFixedPoint15(hn::Sub(both, twice[i]), weight));
      }
    }
    for (std::size_t i = 0; i < kBlock; ++i) put(sum[i], output + x + i * kLanes);
  }
}

/// Fills `line`, and a margin of `radius` pixels on either side of it.
HWY_INLINE void widen_row(Pixels pixels, int row, int radius, std::int16_t* HWY_RESTRICT line) {
  const std::size_t count = pixels.row_bytes();
  const std::uint8_t* levels = pixels.data + row * count;
  std::size_t x = 0;
  for (; x + kLanes <= count; x += kLanes) {
    put(hn::ShiftLeft<kFractionBits>(load_levels(Wide(), levels + x)), line + x);
  }
  for (; x < count; ++x) line[x] = levels[x] << kFractionBits;

  const int width = pixels.size.width;
  for (int distance = 1; distance <= radius; ++distance) {
    for (const int column : {-distance, width - 1 + distance}) {
      const std::uint8_t* twin = levels + mirrored(column, width) * pixels.channels;
      std::int16_t* pixel = line + column * pixels.channels;
      pixel[0] = twin[0] << kFractionBits;
      if (pixels.channels == 1) continue;
      pixel[1] = twin[1] << kFractionBits;
      pixel[2] = twin[2] << kFractionBits;
    }
  }
}

void blur_image(Pixels pixels, const BlurWeights& across, const BlurWeights& down) {
  const int height = pixels.size.height;
  const int radius = static_cast<int>(down.size());
  const std::size_t count = pixels.row_bytes();
  const std::size_t stride = round_up(count, kLineSlack);
  const std::size_t margin = round_up(across.size() * pixels.channels, kLineSlack);
  const int ring_size = std::min(2 * radius + 1, height);

  Scratch<std::int16_t> lines;
  std::int16_t* const widened = lines.take(2 * margin + (1 + ring_size) * stride) + margin;
  const auto in_ring = [&](int row) { return widened + margin + (1 + row % ring_size) * stride; };
  std::vector<std::uint8_t> result(stride);

  std::vector<Tap> row_taps;
  for (const std::int16_t weight : across) {
    const std::size_t distance = (row_taps.size() + 1) * pixels.channels;
    row_taps.push_back({widened - distance, widened + distance, weight});
  }
  std::vector<Tap> column_taps(radius);
  for (int row = 0, unread = 0; row < height; ++row) {
    for (; unread < std::min(row + radius + 1, height); ++unread) {
      widen_row(pixels, unread, static_cast<int>(across.size()), widened);
      filter(widened, row_taps, count, in_ring(unread));
    }
    for (int i = 0; i < radius; ++i) {
      column_taps[i] = {in_ring(mirrored(row - i - 1, height)),
                        in_ring(mirrored(row + i + 1, height)), down[i]};
    }
    filter(in_ring(row), column_taps, count, result.data());
    std::memcpy(pixels.data + row * count, result.data(), count);
  }
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(blur_image);

BlurWeights gaussian_weights(int taps, double sigma) {
  constexpr double kNegligible = 0x1p-12;  // On both sides, it is an eighth of a level at most.
  const int radius = taps / 2;
  std::vector<double> beyond(radius + 1);  // The weight that lies past each distance.
  for (int distance = radius; distance > 0; --distance) {
    const double deviations = distance / sigma;
    beyond[distance - 1] = beyond[distance] + std::exp(-deviations * deviations / 2);
  }
  // Rounding these sums, and not each weight, keeps the errors from adding up.
  const double total = 1 + 2 * beyond[0];
  const auto fixed = [&](std::size_t distance) {
    const double share = beyond[distance] / total;
    return share < kNegligible ? 0 : std::lround(share * 32768);
  };
  BlurWeights weights;
  for (std::size_t i = 0; fixed(i) > 0; ++i) weights.push_back(fixed(i) - fixed(i + 1));
  return weights;
}

void blur(Pixels pixels, const BlurWeights& across, const BlurWeights& down) {
  HWY_DYNAMIC_DISPATCH(blur_image)(pixels, across, down);
}

}  // namespace feedline
#endif
