#include "kernels/pillow_color.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/color.h"
#include "kernels/planar_runs.h"

#define FEEDLINE_AVX512
#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pillow_color.cpp"
#include <hwy/foreach_target.h>

#include "kernels/levels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {
namespace pillow {

using Words = hn::RebindToUnsigned<Wide>;
using Ints = hn::CappedTag<std::int32_t, 16>;
using Floats = hn::RebindToFloat<Ints>;

HWY_INLINE Levels all(int value) {
  return hn::Set(Wide(), static_cast<std::int16_t>(value));
}

/// `formula` of each pair of lanes, in float32 and rounded down. The arguments are not negative,
/// and the results are from 0 to 32767.
template <typename Formula>
HWY_INLINE Levels in_floats(Levels a, Levels b, const Formula& formula) {
  const auto apply = [&](hn::Vec<Ints> x, hn::Vec<Ints> y) HWY_ATTR {
    return hn::ConvertTo(Ints(), formula(hn::ConvertTo(Floats(), x), hn::ConvertTo(Floats(), y)));
  };
#if HWY_TARGET == HWY_SCALAR
  return hn::DemoteTo(Wide(), apply(hn::PromoteTo(Ints(), a), hn::PromoteTo(Ints(), b)));
#else
  const auto x = hn::BitCast(Ints(), a);
  const auto y = hn::BitCast(Ints(), b);
  const auto low = hn::Set(Ints(), 0xffff);
  const auto even = apply(hn::And(x, low), hn::And(y, low));
  const auto odd = apply(hn::ShiftRight<16>(x), hn::ShiftRight<16>(y));
  return hn::BitCast(Wide(), hn::Or(even, hn::ShiftLeft<16>(odd)));
#endif
}

/// scale * a / b, rounded down, or 0 if both are 0.
HWY_INLINE Levels scaled_ratio(float scale, Levels a, Levels b) {
  return in_floats(a, hn::Max(b, all(1)), [=](auto x, auto y) HWY_ATTR {
    return hn::Div(hn::Mul(x, hn::Set(Floats(), scale)), y);
  });
}

/// Where the true hue is exactly one of these steps, Pillow's floats come out just below it.
HWY_INLINE hn::Mask<Wide> falls_short(Levels hue) {
  const auto among = [&](int first, int last, int stride) HWY_ATTR {
    const Levels past = hn::Sub(hue, all(first));
    // Clearing the low bits changes a number that is off the stride.
    return hn::Eq(past, hn::And(hn::Clamp(past, all(0), all(last - first)), all(-stride)));
  };
  return hn::Or(hn::Or(hn::Or(among(1, 31, 1), among(88, 104, 4)), among(176, 184, 8)),
                hn::Or(among(129, 149, 2), among(153, 209, 4)));
}

/// In steps of 1/255 of the wheel, rounded down.
HWY_INLINE Levels hue_of(Levels red, Levels green, Levels blue, Levels most, Levels chroma) {
  // The angle is in units of which `chroma` make a sixth of the wheel.
  const Levels two = hn::Add(chroma, chroma);
  const Levels four = hn::Add(two, two);
  Levels angle = hn::Add(four, hn::Sub(red, green));
  angle = hn::IfThenElse(hn::Eq(most, green), hn::Add(two, hn::Sub(blue, red)), angle);
  angle = hn::IfThenElse(hn::Eq(most, red), hn::Sub(green, blue), angle);
  angle = hn::Add(angle, hn::IfThenElseZero(hn::Lt(angle, all(0)), hn::Add(four, two)));

  const Levels hue = scaled_ratio(255.0F / 6, angle, chroma);
  // The products may wrap, but differ by less than 510.
  const auto times = [](Levels a, Levels b) HWY_ATTR {
    return hn::BitCast(Wide(), hn::Mul(hn::BitCast(Words(), a), hn::BitCast(Words(), b)));
  };
  const auto is_exact = hn::Eq(times(hue, two), times(angle, all(85)));
  return hn::Add(hue, hn::VecFromMask(Wide(), hn::And(is_exact, falls_short(hue))));
}

void shift_run(Planes<std::uint8_t> planes, std::size_t count, int steps) {
  constexpr int kSixth = 85;  // Of the wheel, in half steps.
  for (std::size_t x = 0; x < count; x += kLanes) {
    const Levels red = load_levels(Wide(), planes[0] + x);
    const Levels green = load_levels(Wide(), planes[1] + x);
    const Levels blue = load_levels(Wide(), planes[2] + x);
    const Levels most = hn::Max(hn::Max(red, green), blue);
    const Levels chroma = hn::Sub(most, hn::Min(hn::Min(red, green), blue));
    const Levels saturation = scaled_ratio(255, chroma, most);
    const Levels hue = hn::Add(hue_of(red, green, blue, most, chroma), all(steps));
    const Levels angle = hn::ShiftLeft<1>(hn::And(hue, all(255)));

    // A channel is `most` within a sixth of its own hue, and falls to `least` over the next sixth.
    const std::array<Levels, 3> distances = {hn::Min(angle, hn::Sub(all(6 * kSixth), angle)),
                                             hn::Abs(hn::Sub(angle, all(2 * kSixth))),
                                             hn::Abs(hn::Sub(angle, all(4 * kSixth)))};
    const Levels nearest = hn::Min(hn::Min(distances[0], distances[1]), distances[2]);
    const auto fallen = [&](Levels way) HWY_ATTR {
      return in_floats(most, hn::Mul(saturation, way), [](auto value, auto share) HWY_ATTR {
        const auto drop = hn::Mul(hn::Mul(value, share), hn::Set(Floats(), 1.0F / (255 * kSixth)));
        return hn::Add(drop, hn::Set(Floats(), 0.5F));
      });
    };
    const Levels middle = hn::Sub(most, fallen(hn::Sub(all(kSixth), nearest)));
    const auto product = hn::Mul(hn::BitCast(Words(), most), hn::BitCast(Words(), saturation));
    const auto over_255 =
        hn::MulHigh(hn::Add(product, hn::Set(Words(), 128)), hn::Set(Words(), 257));
    const Levels least = hn::Sub(most, hn::BitCast(Wide(), over_255));
    for (int c = 0; c < 3; ++c) {
      const Levels lower = hn::IfThenElse(hn::Lt(distances[c], all(2 * kSixth)), middle, least);
      store_levels(hn::IfThenElse(hn::Gt(distances[c], all(kSixth)), lower, most), Wide(),
                   planes[c] + x);
    }
  }
}

void blend_run(const std::uint8_t* bases, const std::uint8_t* levels, std::size_t count,
               float factor, std::uint8_t* result) {
  const auto formula = [=](auto base, auto level) HWY_ATTR {
    const auto change = hn::Mul(hn::Set(Floats(), factor), hn::Sub(level, base));
    return hn::Max(hn::Add(base, change), hn::Zero(Floats()));
  };
  std::size_t x = 0;
  for (; x + kLanes <= count; x += kLanes) {
    const Levels base = load_levels(Wide(), bases + x);
    store_levels(in_floats(base, load_levels(Wide(), levels + x), formula), Wide(), result + x);
  }
  for (; x < count; ++x) {
    const float base = bases[x];
    const float level = levels[x];
    result[x] = static_cast<std::uint8_t>(std::clamp(base + factor * (level - base), 0.0F, 255.0F));
  }
}

}  // namespace pillow

using pillow::blend_run;
using pillow::shift_run;

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(shift_run);
HWY_EXPORT(blend_run);

void shift_rounded_hue(Pixels pixels, int steps) {
  change_runs(pixels, [&](Planes<std::uint8_t> planes, std::size_t count) {
    HWY_DYNAMIC_DISPATCH(shift_run)(planes, count, steps & 255);
  });
}

void blend_levels(const std::uint8_t* bases, const std::uint8_t* levels, std::size_t count,
                  float factor, std::uint8_t* result) {
  HWY_DYNAMIC_DISPATCH(blend_run)(bases, levels, count, factor, result);
}

void blend_with_gray(Pixels pixels, float factor) {
  std::array<std::uint8_t, kRunLength> reds;
  change_runs(pixels, [&](Planes<std::uint8_t> planes, std::size_t count) {
    std::memcpy(reds.data(), planes[0], count);
    gray_into_first_line(planes, count);
    blend_levels(planes[0], planes[1], count, factor, planes[1]);
    blend_levels(planes[0], planes[2], count, factor, planes[2]);
    blend_levels(planes[0], reds.data(), count, factor, planes[0]);
  });
}

}  // namespace feedline
#endif
