#include "kernels/color.h"

#include <cmath>
#include <cstring>
#include <numeric>

#include "kernels/planar_runs.h"

#define FEEDLINE_AVX512
#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/color.cpp"
#include <hwy/foreach_target.h>

#include "kernels/levels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {

using Weights = std::array<std::uint16_t, 3>;
using Unsigned = hn::RebindToUnsigned<Wide>;

struct Rgb {
  Levels red, green, blue;
};

// A lane is loaded with two neighbouring levels, which masks and shifts take apart and put together
// again. That is faster than widening and narrowing, which shuffle.
constexpr std::size_t kStep = 2 * kLanes;

struct Pair {
  Levels first, second;
};

HWY_INLINE Pair load_pair(const std::uint8_t* at) {
  const auto both = hn::LoadU(Unsigned(), reinterpret_cast<const std::uint16_t*>(at));
  return {hn::BitCast(Wide(), hn::And(both, hn::Set(Unsigned(), 255))),
          hn::BitCast(Wide(), hn::ShiftRight<8>(both))};
}

/// Both are from 0 to 255.
HWY_INLINE void store_pair(Levels first, Levels second, std::uint8_t* at) {
  hn::StoreU(hn::Or(first, hn::ShiftLeft<8>(second)), Wide(), reinterpret_cast<std::int16_t*>(at));
}

HWY_INLINE std::array<Rgb, 2> load_colors(Planes<std::uint8_t> planes, std::size_t x) {
  const Pair red = load_pair(planes[0] + x);
  const Pair green = load_pair(planes[1] + x);
  const Pair blue = load_pair(planes[2] + x);
  return {{{red.first, green.first, blue.first}, {red.second, green.second, blue.second}}};
}

HWY_INLINE void store_colors(const Rgb& first, const Rgb& second, Planes<std::uint8_t> planes,
                             std::size_t x) {
  store_pair(first.red, second.red, planes[0] + x);
  store_pair(first.green, second.green, planes[1] + x);
  store_pair(first.blue, second.blue, planes[2] + x);
}

HWY_INLINE Levels cut(Levels levels) {
  return hn::Clamp(levels, hn::Zero(Wide()), hn::Set(Wide(), 255));
}

void scale_line(std::uint8_t* levels, std::size_t count, int base, double factor) {
  const Blend blend(factor);
  const Levels bases = hn::Set(Wide(), base);
  std::size_t x = 0;
  for (; x + kStep <= count; x += kStep) {
    const auto [first, second] = load_pair(levels + x);
    store_pair(cut(blend(bases, first)), cut(blend(bases, second)), levels + x);
  }
  for (const Single d; x < count; ++x) {
    store_levels(blend(hn::Set(d, base), load_levels(d, levels + x)), d, levels + x);
  }
}

/// The weights have 16 fractional bits. Taking their bytes apart keeps the sums within the lanes.
class Gray {
 public:
  explicit Gray(const Weights& weights) {
    for (std::size_t channel = 0; channel < 3; ++channel) {
      high_[channel] = weights[channel] / 256;
      low_[channel] = weights[channel] % 256;
    }
  }

  HWY_INLINE Levels operator()(const Rgb& color) const {
    const auto sum = hn::Add(weigh(color, high_), hn::ShiftRight<8>(weigh(color, low_)));
    return hn::BitCast(Wide(), hn::ShiftRight<8>(hn::Add(sum, hn::Set(Unsigned(), 128))));
  }

 private:
  static HWY_INLINE hn::Vec<Unsigned> times(Levels levels, std::uint16_t weight) {
    return hn::Mul(hn::BitCast(Unsigned(), levels), hn::Set(Unsigned(), weight));
  }
  static HWY_INLINE hn::Vec<Unsigned> weigh(const Rgb& color, const Weights& weights) {
    return hn::Add(hn::Add(times(color.red, weights[0]), times(color.green, weights[1])),
                   times(color.blue, weights[2]));
  }

  Weights high_, low_;
};

void gray_run(Planes<std::uint8_t> planes, std::size_t count, const Weights& weights) {
  const Gray gray_of(weights);
  for (std::size_t x = 0; x < count; x += kStep) {
    const auto [first, second] = load_colors(planes, x);
    store_pair(gray_of(first), gray_of(second), planes[0] + x);
  }
}

HWY_INLINE Rgb saturated(const Rgb& color, Levels gray, const Blend& blend) {
  return {cut(blend(gray, color.red)), cut(blend(gray, color.green)), cut(blend(gray, color.blue))};
}

void saturate_run(Planes<std::uint8_t> planes, std::size_t count, const Weights& weights,
                  double factor) {
  const Gray gray_of(weights);
  const Blend blend(factor);
  for (std::size_t x = 0; x < count; x += kStep) {
    const auto [first, second] = load_colors(planes, x);
    store_colors(saturated(first, gray_of(first), blend), saturated(second, gray_of(second), blend),
                 planes, x);
  }
}

/// Whichever is not negative, or else the smaller.
HWY_INLINE Levels least_unsigned(Levels a, Levels b) {
  return hn::BitCast(Wide(), hn::Min(hn::BitCast(Unsigned(), a), hn::BitCast(Unsigned(), b)));
}

/// A turn keeps each pixel's greatest and least level. With their difference, the chroma, as the
/// length of a sixth of the wheel, hue is a whole number and nothing needs dividing. Red lies at 0,
/// green at 2 sixths and blue at 4, and each falls off in the second sixth on either side.
HWY_INLINE Rgb turned(const Rgb& color, Levels sixths) {
  const auto [red, green, blue] = color;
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
  return {hn::Clamp(hn::Sub(peak, hn::Min(hue, hn::Sub(six, hue))), least, most),
          hn::Clamp(hn::Sub(peak, hn::Abs(hn::Sub(hue, two))), least, most),
          hn::Clamp(hn::Sub(peak, hn::Abs(hn::Sub(hue, four))), least, most)};
}

void turn_run(Planes<std::uint8_t> planes, std::size_t count, double turns) {
  // It has 12 fractional bits, and is multiplied by 8 times the chroma to make up 15.
  const Levels sixths = hn::Set(Wide(), std::lround((turns - std::floor(turns)) * 6 * 4096));
  for (std::size_t x = 0; x < count; x += kStep) {
    const auto [first, second] = load_colors(planes, x);
    store_colors(turned(first, sixths), turned(second, sixths), planes, x);
  }
}

/// The value is a pixel's greatest level, and the saturation is how far the others lie below that.
void gain_run(Planes<std::uint8_t> planes, std::size_t count, float per_saturation, float value) {
  const hn::CappedTag<float, 16> d;
  const hn::RebindToSigned<decltype(d)> whole;
  const std::array<std::uint8_t*, 3> lines = {planes[0], planes[1], planes[2]};
  for (std::size_t x = 0; x < count; x += hn::Lanes(d)) {
    const auto red = hn::ConvertTo(d, load_levels(whole, lines[0] + x));
    const auto green = hn::ConvertTo(d, load_levels(whole, lines[1] + x));
    const auto blue = hn::ConvertTo(d, load_levels(whole, lines[2] + x));
    const auto most = hn::Max(red, hn::Max(green, blue));
    const auto spread = most - hn::Min(red, hn::Min(green, blue));
    const auto top = hn::Min(most * hn::Set(d, value), hn::Set(d, 255));
    const auto slope =
        top / hn::Max(hn::Max(most * hn::Set(d, per_saturation), spread), hn::Set(d, 0.5F));
    const auto rounded = top + hn::Set(d, 0.5F);
    store_levels(hn::ConvertTo(whole, rounded - (most - red) * slope), whole, lines[0] + x);
    store_levels(hn::ConvertTo(whole, rounded - (most - green) * slope), whole, lines[1] + x);
    store_levels(hn::ConvertTo(whole, rounded - (most - blue) * slope), whole, lines[2] + x);
  }
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(scale_line);
HWY_EXPORT(gray_run);
HWY_EXPORT(saturate_run);
HWY_EXPORT(turn_run);
HWY_EXPORT(gain_run);

namespace {

// The kernels get these as an argument: GCC would multiply by a constant with slower shifts.
constexpr std::array<std::uint16_t, 3> kLuma = {19595, 38470, 7471};

/// Calls `read(grays, first, count)` for each run of pixels.
template <typename Read>
void read_grays(Pixels pixels, const Read& read) {
  read_runs(pixels, [&](Planes<std::uint8_t> planes, std::size_t first, std::size_t count) {
    if (planes.channels == 3) gray_into_first_line(planes, count);
    read(planes[0], first, count);
  });
}

}  // namespace

void scale_levels(Pixels pixels, int base, double factor) {
  HWY_DYNAMIC_DISPATCH(scale_line)(pixels.data, pixels.bytes(), base, factor);
}

void gray_into_first_line(Planes<std::uint8_t> rgb, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(gray_run)(rgb, count, kLuma);
}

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
    HWY_DYNAMIC_DISPATCH(saturate_run)(planes, count, kLuma, factor);
  });
}

void turn_hue(Pixels pixels, double turns) {
  change_runs(pixels, [&](Planes<std::uint8_t> planes, std::size_t count) {
    HWY_DYNAMIC_DISPATCH(turn_run)(planes, count, turns);
  });
}

void gain_hsv(Pixels pixels, double turns, double saturation, double value) {
  const auto per_saturation = static_cast<float>(1 / std::max(saturation, 1e-6));
  change_runs(pixels, [&](Planes<std::uint8_t> planes, std::size_t count) {
    if (turns != 0) HWY_DYNAMIC_DISPATCH(turn_run)(planes, count, turns);
    HWY_DYNAMIC_DISPATCH(gain_run)(planes, count, per_saturation, static_cast<float>(value));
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
