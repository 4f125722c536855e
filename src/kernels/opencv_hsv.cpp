// The way to HSV multiplies by reciprocals with 12 fractional bits, and floats hold its products
// exactly. The way back is in OpenCV's own floats, with one fused operation. It rounds down in a
// row's whole vectors of 32 pixels, and to nearest in the rest of the row.
#include "kernels/opencv_hsv.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/opencv_hsv.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE::opencv_hsv {

#if HWY_TARGET == HWY_AVX2

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::Full256<float>;
using Words = hn::Full256<std::int32_t>;
using Octets = hn::Full256<std::uint8_t>;
using HalfOctets = hn::Full128<std::uint8_t>;
using Reals = hn::Vec<Floats>;

/// A run of a row. It goes through several short loops, whose iterations overlap better than those
/// of one long loop.
struct Run {
  static constexpr std::size_t kLength = 256;

  std::size_t count = 0;
  std::array<std::uint8_t, 3 * kLength + 4> rgb = {};
  alignas(32) std::array<float, kLength> hue = {};
  alignas(32) std::array<float, kLength> saturation = {};
  alignas(32) std::array<float, kLength> value = {};
};

HWY_INLINE Reals all(float value) {
  return hn::Set(Floats(), value);
}

HWY_INLINE Reals as_level(Reals x) {
  return hn::Min(hn::Max(x, all(0)), all(255));
}

/// Of whole numbers below 2^23, which become the low bits.
HWY_INLINE hn::Vec<Words> low_bits(Reals whole) {
  return hn::BitCast(Words(), whole + all(0x1p23F));
}

/// part * scale / total, rounded.
HWY_INLINE Reals ratio(Reals part, float scale, Reals total) {
  const Reals reciprocal = hn::Round(all(scale * 4096) / hn::Max(total, all(1)));
  return hn::Floor(hn::MulAdd(part * all(0x1p-12F), reciprocal, all(0.5F)));
}

/// Leaves the spread of each pixel's levels for its saturation, and its hue times that spread.
void find_spreads(Run& run) {
  alignas(16) static constexpr std::array<std::uint32_t, 4> kReds = {0x80808000, 0x80808003,
                                                                     0x80808006, 0x80808009};
  const Floats d;
  const hn::RebindToUnsigned<Floats> places;
  for (std::size_t x = 0; x < run.count; x += hn::Lanes(d)) {
    const auto pixels = hn::Combine(Octets(), hn::LoadU(HalfOctets(), &run.rgb[3 * x + 12]),
                                    hn::LoadU(HalfOctets(), &run.rgb[3 * x]));
    const auto channel = [&](std::uint32_t number) HWY_ATTR {
      const auto order = hn::LoadDup128(places, kReds.data()) + hn::Set(places, number);
      return hn::ConvertTo(d, hn::BitCast(Words(), hn::TableLookupBytesOr0(pixels, order)));
    };
    const Reals red = channel(0);
    const Reals green = channel(1);
    const Reals blue = channel(2);
    const Reals most = hn::Max(red, hn::Max(green, blue));
    const Reals spread = most - hn::Min(red, hn::Min(green, blue));
    const Reals beyond_red = hn::IfThenElse(most == green, hn::MulAdd(all(2), spread, blue - red),
                                            hn::MulAdd(all(4), spread, red - green));
    hn::Store(hn::IfThenElse(most == red, green - blue, beyond_red), d, &run.hue[x]);
    hn::Store(spread, d, &run.saturation[x]);
    hn::Store(most, d, &run.value[x]);
  }
}

/// Leaves the hue from 0 to 6, and the others from 0 to 1. `shift.hue` is from 0 to 179.
void shift_to_units(Run& run, HsvShift shift) {
  const Floats d;
  for (std::size_t x = 0; x < run.count; x += hn::Lanes(d)) {
    const Reals spread = hn::Load(d, &run.saturation[x]);
    const Reals most = hn::Load(d, &run.value[x]);
    const Reals turned = ratio(hn::Load(d, &run.hue[x]), 30, spread) + all(shift.hue);
    const Reals turns = hn::Floor(hn::MulAdd(turned, all(1.0F / 180), all(0.5F / 180)));
    const Reals saturation = hn::IfThenZeroElse(
        spread == all(0), as_level(ratio(spread, 255, most) + all(shift.saturation)));
    hn::Store(hn::NegMulAdd(turns, all(180), turned) * all(6.0F / 180), d, &run.hue[x]);
    hn::Store(saturation * all(1.0F / 255), d, &run.saturation[x]);
    hn::Store(as_level(most + all(shift.value)) * all(1.0F / 255), d, &run.value[x]);
  }
}

template <bool kIsRounded>
void back_to_rgb(Run& run, std::size_t first, std::size_t end) {
  // For each sector of hue, which of the middle, least and greatest level each channel takes.
  alignas(32) static constexpr std::array<std::int32_t, 8> kOrders = {0x010002, 0x010200, 0x000201,
                                                                      0x020001, 0x020100, 0x000102};
  alignas(16) static constexpr std::array<std::int32_t, 4> kPlaces = {0, 0x040404, 0x080808,
                                                                      0x0c0c0c};
  alignas(16) static constexpr std::array<std::uint8_t, 16> kPacked = {0, 1, 2,  4,  5,  6,
                                                                       8, 9, 10, 12, 13, 14};
  const Floats d;
  const Words words;
  const auto level = [](Reals unit) HWY_ATTR {
    return kIsRounded ? hn::Round(unit * all(255)) : hn::Floor(unit * all(255));
  };
  for (std::size_t x = first; x < end; x += hn::Lanes(d)) {
    const Reals hue = hn::Load(d, &run.hue[x]);
    const Reals saturation = hn::Load(d, &run.saturation[x]);
    const Reals value = hn::Load(d, &run.value[x]);
    const auto sector = low_bits(hn::Floor(hue)) & hn::Set(words, 7);
    const Reals past = hue - hn::Floor(hue);
    const auto is_odd = hn::RebindMask(d, hn::TestBit(sector, hn::Set(words, 1)));
    const Reals fall = hn::IfThenElse(is_odd, past, all(1) - past);
    const Reals middle = level(value * hn::NegMulAdd(saturation, fall, all(1)));
    const Reals least = level(value * (all(1) - saturation));
    const auto levels = hn::OddEven(
        hn::BitCast(hn::Full256<std::uint16_t>(), hn::ShiftLeft<16>(low_bits(level(value)))),
        hn::BitCast(hn::Full256<std::uint16_t>(), low_bits(hn::MulAdd(least, all(256), middle))));
    const auto order =
        hn::TableLookupLanes(hn::Load(words, kOrders.data()), hn::IndicesFromVec(words, sector)) +
        hn::LoadDup128(words, kPlaces.data());
    const auto pixels = hn::TableLookupBytes(hn::TableLookupBytes(levels, order),
                                             hn::LoadDup128(Octets(), kPacked.data()));
    hn::StoreU(hn::LowerHalf(HalfOctets(), pixels), HalfOctets(), &run.rgb[3 * x]);
    hn::StoreU(hn::UpperHalf(HalfOctets(), pixels), HalfOctets(), &run.rgb[3 * x + 12]);
  }
}

bool shift_rows(const std::uint8_t* from, HsvShift shift, Pixels to) {
  const std::size_t width = to.size.width;
  Run run;
  for (std::size_t row = 0; row < to.bytes(); row += to.row_bytes()) {
    for (std::size_t x = 0; x < width; x += Run::kLength) {
      run.count = std::min(Run::kLength, width - x);
      std::memcpy(run.rgb.data(), from + row + 3 * x, 3 * run.count);
      find_spreads(run);
      shift_to_units(run, shift);
      const std::size_t in_vectors = run.count - run.count % 32;
      back_to_rgb<false>(run, 0, in_vectors);
      back_to_rgb<true>(run, in_vectors, run.count);
      std::memcpy(to.data + row + 3 * x, run.rgb.data(), 3 * run.count);
    }
  }
  return true;
}

#else

bool shift_rows(const std::uint8_t* /*from*/, HsvShift /*shift*/, Pixels /*to*/) {
  return false;
}

#endif

}  // namespace feedline::HWY_NAMESPACE::opencv_hsv

namespace feedline::HWY_NAMESPACE {

bool shift_hsv_rows(const std::uint8_t* from, HsvShift shift, Pixels to) {
  return opencv_hsv::shift_rows(from, shift, to);
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(shift_hsv_rows);

bool shift_hsv_as_opencv(const std::uint8_t* from, HsvShift shift, Pixels to) {
  shift.hue = (shift.hue % 180 + 180) % 180;
  return HWY_DYNAMIC_DISPATCH(shift_hsv_rows)(from, shift, to);
}

}  // namespace feedline
#endif
