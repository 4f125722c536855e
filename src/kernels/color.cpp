#include "kernels/color.h"

#include <cmath>
#include <cstring>
#include <numeric>

#include "kernels/planar_runs.h"
#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/color.cpp"
#include <hwy/foreach_target.h>

#include "kernels/levels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {

using Unsigned = hn::RebindToUnsigned<Wide>;

struct Rgb {
  Levels red, green, blue;
};

HWY_INLINE Rgb load_rgb(Planes<std::uint8_t> planes, std::size_t x) {
  return {load_levels(Wide(), planes[0] + x), load_levels(Wide(), planes[1] + x),
          load_levels(Wide(), planes[2] + x)};
}

HWY_INLINE void store_rgb(const Rgb& color, Planes<std::uint8_t> planes, std::size_t x) {
  store_levels(color.red, Wide(), planes[0] + x);
  store_levels(color.green, Wide(), planes[1] + x);
  store_levels(color.blue, Wide(), planes[2] + x);
}

HWY_INLINE hn::Vec<Unsigned> times(Levels levels, std::uint16_t weight) {
  return hn::Mul(hn::BitCast(Unsigned(), levels), hn::Set(Unsigned(), weight));
}

HWY_INLINE hn::Vec<Unsigned> weigh(const Rgb& color, int red, int green, int blue) {
  return hn::Add(hn::Add(times(color.red, red), times(color.green, green)),
                 times(color.blue, blue));
}

/// The weights have 16 fractional bits. Taking their bytes apart keeps the sums within the lanes.
HWY_INLINE Levels gray_of(const Rgb& color) {
  constexpr int kRed = 19595;
  constexpr int kGreen = 38470;
  constexpr int kBlue = 7471;
  const auto high = weigh(color, kRed / 256, kGreen / 256, kBlue / 256);
  const auto low = weigh(color, kRed % 256, kGreen % 256, kBlue % 256);
  const auto sum = hn::Add(hn::Add(high, hn::ShiftRight<8>(low)), hn::Set(Unsigned(), 128));
  return hn::BitCast(Wide(), hn::ShiftRight<8>(sum));
}

/// Leaves the result in the first plane.
void gray_run(Planes<std::uint8_t> planes, std::size_t count) {
  for (std::size_t x = 0; x < count; x += kLanes) {
    store_levels(gray_of(load_rgb(planes, x)), Wide(), planes[0] + x);
  }
}

void saturate_run(Planes<std::uint8_t> planes, std::size_t count, double factor) {
  const Blend blend(factor);
  for (std::size_t x = 0; x < count; x += kLanes) {
    const Rgb color = load_rgb(planes, x);
    const Levels gray = gray_of(color);
    store_rgb({blend(gray, color.red), blend(gray, color.green), blend(gray, color.blue)}, planes,
              x);
  }
}

/// Whichever is not negative, or else the smaller.
HWY_INLINE Levels least_unsigned(Levels a, Levels b) {
  return hn::BitCast(Wide(), hn::Min(hn::BitCast(Unsigned(), a), hn::BitCast(Unsigned(), b)));
}

/// A turn keeps each pixel's greatest and least level. With their difference, the chroma, as the
/// length of a sixth of the wheel, hue is a whole number and nothing needs dividing. Red lies at 0,
/// green at 2 sixths and blue at 4, and each falls off in the second sixth on either side.
void turn_run(Planes<std::uint8_t> planes, std::size_t count, double turns) {
  const Levels sixths = hn::Set(Wide(), std::lround((turns - std::floor(turns)) * 6 * 4096));
  for (std::size_t x = 0; x < count; x += kLanes) {
    const auto [red, green, blue] = load_rgb(planes, x);
    const Levels most = hn::Max(hn::Max(red, green), blue);
    const Levels least = hn::Min(hn::Min(red, green), blue);
    const Levels one = hn::Sub(most, least);
    const Levels two = hn::Add(one, one);
    const Levels four = hn::Add(two, two);
    const Levels six = hn::Add(four, two);

    Levels hue = hn::Add(four, hn::Sub(red, green));
    hue = hn::IfThenElse(hn::Eq(most, green), hn::Add(two, hn::Sub(blue, red)), hue);
    hue = hn::IfThenElse(hn::Eq(most, red), hn::Sub(green, blue), hue);
    hue = hn::Add(hue, hn::MulFixedPoint15(hn::Add(four, four), sixths));
    hue = least_unsigned(least_unsigned(hue, hn::Add(hue, six)), hn::Sub(hue, six));

    const Levels peak = hn::Add(most, one);
    const Levels from_red = hn::Min(hue, hn::Sub(six, hue));
    store_rgb({hn::Clamp(hn::Sub(peak, from_red), least, most),
               hn::Clamp(hn::Sub(peak, hn::Abs(hn::Sub(hue, two))), least, most),
               hn::Clamp(hn::Sub(peak, hn::Abs(hn::Sub(hue, four))), least, most)},
              planes, x);
  }
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(gray_run);
HWY_EXPORT(saturate_run);
HWY_EXPORT(turn_run);

namespace {

/// Calls `read(grays, first, count)` for each run of pixels.
template <typename Read>
void read_grays(Pixels pixels, const Read& read) {
  read_runs(pixels, [&](Planes<std::uint8_t> planes, std::size_t first, std::size_t count) {
    if (planes.channels == 3) HWY_DYNAMIC_DISPATCH(gray_run)(planes, count);
    read(planes[0], first, count);
  });
}

}  // namespace

void write_gray(Pixels from, Pixels to) {
  read_grays(from, [&](const std::uint8_t* grays, std::size_t first, std::size_t count) {
    merge_pixels({.data = grays, .stride = 0, .channels = to.channels}, count,
                 to.data + first * to.channels);
  });
}

std::uint64_t sum_gray(Pixels pixels) {
  std::uint64_t sum = 0;
  read_grays(pixels, [&](const std::uint8_t* grays, std::size_t /*first*/, std::size_t count) {
    sum += std::accumulate(grays, grays + count, 0U);
  });
  return sum;
}

void scale_saturation(Pixels pixels, double factor) {
  change_runs(pixels, [&](Planes<std::uint8_t> planes, std::size_t count) {
    HWY_DYNAMIC_DISPATCH(saturate_run)(planes, count, factor);
  });
}

void turn_hue(Pixels pixels, double turns) {
  change_runs(pixels, [&](Planes<std::uint8_t> planes, std::size_t count) {
    HWY_DYNAMIC_DISPATCH(turn_run)(planes, count, turns);
  });
}

void permute_channels(Pixels pixels, std::array<int, 3> sources) {
  std::array<std::array<std::uint8_t, kRunLength>, 3> moved;
  change_runs(pixels, [&](Planes<std::uint8_t> planes, std::size_t count) {
    for (int c = 0; c < 3; ++c) std::memcpy(moved[c].data(), planes[sources[c]], count);
    for (int c = 0; c < 3; ++c) std::memcpy(planes[c], moved[c].data(), count);
  });
}

}  // namespace feedline
#endif
