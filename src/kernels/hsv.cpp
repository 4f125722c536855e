// The way to HSV is OpenCV's, bit for bit: it multiplies by reciprocals with 12 fractional bits.
// The way back rounds down, as OpenCV's vector code does. All products are whole numbers below
// 2^24, so floats hold them exactly.
#include "kernels/hsv.h"

#include "kernels/planar_runs.h"
#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/hsv.cpp"
#include <hwy/foreach_target.h>

#include "kernels/levels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {

/// `shift.hue` is from 0 to 179.
void shift_hsv_run(Planes<std::uint8_t> rgb, std::size_t count, HsvShift shift) {
  const hn::CappedTag<float, 8> d;
  const hn::RebindToSigned<decltype(d)> whole;
  using Reals = hn::Vec<decltype(d)>;
  const auto all = [d](float value) HWY_ATTR { return hn::Set(d, value); };
  const auto within = [&](Reals x, float most)
                          HWY_ATTR { return hn::Min(hn::Max(x, all(0)), all(most)); };
  const auto wrapped = [&](Reals hue)
                           HWY_ATTR { return hue - hn::IfThenElseZero(hue > all(179), all(180)); };
  // offset + part * scale / total, rounded. It must not be negative.
  const auto ratio = [&](Reals part, float scale, Reals total, float offset) HWY_ATTR {
    const auto reciprocal = hn::NearestInt(all(scale * 4096) / hn::Max(total, all(1)));
    const Reals fixed = part * hn::ConvertTo(d, reciprocal) + all(offset * 4096 + 2048);
    return hn::ConvertTo(d, hn::ShiftRight<12>(hn::ConvertTo(whole, fixed)));
  };

  for (std::size_t x = 0; x < count; x += hn::Lanes(d)) {
    const Reals red = hn::ConvertTo(d, load_levels(whole, rgb[0] + x));
    const Reals green = hn::ConvertTo(d, load_levels(whole, rgb[1] + x));
    const Reals blue = hn::ConvertTo(d, load_levels(whole, rgb[2] + x));
    const Reals most = hn::Max(red, hn::Max(green, blue));
    const Reals spread = most - hn::Min(red, hn::Min(green, blue));
    const Reals sixths = hn::IfThenElse(
        most == red, green - blue,
        hn::IfThenElse(most == green, blue - red + all(2) * spread, red - green + all(4) * spread));

    const Reals hue = wrapped(wrapped(ratio(sixths, 30, spread, 180)) + all(shift.hue));
    const Reals saturation = hn::IfThenZeroElse(
        spread == all(0), within(ratio(spread, 255, most, 0) + all(shift.saturation), 255));
    const Reals value = within(most + all(shift.value), 255);

    for (int channel = 0; channel < 3; ++channel) {
      // A channel falls below the value over 30 steps of hue, stays down for 60, and rises again.
      const Reals phase = wrapped(hue + all(150 - 60 * channel));
      const Reals fall = within(hn::Min(phase, all(120) - phase), 30);
      // The half keeps a whole quotient from being rounded down too far.
      const Reals scaled = value * (all(30 * 255) - saturation * fall) + all(0.5F);
      store_levels(hn::ConvertTo(whole, scaled * all(1.0F / (30 * 255))), whole, rgb[channel] + x);
    }
  }
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(shift_hsv_run);

void shift_hsv(Pixels pixels, HsvShift shift) {
  shift.hue = (shift.hue % 180 + 180) % 180;
  change_runs(pixels, [&](Planes<std::uint8_t> planes, std::size_t count) {
    HWY_DYNAMIC_DISPATCH(shift_hsv_run)(planes, count, shift);
  });
}

}  // namespace feedline
#endif
