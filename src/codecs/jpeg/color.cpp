#include "codecs/jpeg/color.h"

#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codecs/jpeg/color.cpp"
#include <hwy/foreach_target.h>

#include "kernels/fixed_point-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::jpeg::HWY_NAMESPACE {

using Line = const std::int16_t*;

#if HWY_TARGET == HWY_SCALAR  // Never called: see has_vector_kernels().

void upsample(Line /*near*/, Line /*far*/, std::size_t /*count*/, std::int16_t* /*output*/) {}
void to_rgb(Line /*luma*/, Line /*blue*/, Line /*red*/, std::size_t /*count*/,
            Planes<std::uint8_t> /*rgb*/) {}

#else

namespace hn = hwy::HWY_NAMESPACE;
using feedline::HWY_NAMESPACE::add_pair_products;
using feedline::HWY_NAMESPACE::D16;
using feedline::HWY_NAMESPACE::D32;
using feedline::HWY_NAMESPACE::narrow_sums;
using feedline::HWY_NAMESPACE::V16;
using feedline::HWY_NAMESPACE::V32;

HWY_INLINE V16 triple(V16 v) {
  return hn::Add(hn::Add(v, v), v);
}

template <bool kTall>
HWY_INLINE V16 load_column(Line near, Line far, std::ptrdiff_t x) {
  const V16 samples = hn::LoadU(D16(), near + x);
  if constexpr (kTall) return hn::Add(triple(samples), hn::LoadU(D16(), far + x));
  return samples;
}

template <bool kTall>
void upsample_as(Line near, Line far, std::ptrdiff_t count, std::int16_t* output) {
  constexpr int kShift = kTall ? 4 : 2;
  // libjpeg rounds neighbours differently, so that the errors cancel.
  const V16 left_bias = hn::Set(D16(), kTall ? 8 : 1);
  const V16 right_bias = hn::Set(D16(), kTall ? 7 : 2);
  for (std::ptrdiff_t x = 0; x < count; x += hn::MaxLanes(D16())) {
    const V16 own = triple(load_column<kTall>(near, far, x));
    const V16 left = hn::Add(hn::Add(own, left_bias), load_column<kTall>(near, far, x - 1));
    const V16 right = hn::Add(hn::Add(own, right_bias), load_column<kTall>(near, far, x + 1));
    hn::StoreInterleaved2(hn::ShiftRight<kShift>(left), hn::ShiftRight<kShift>(right), D16(),
                          output + 2 * x);
  }
}

void upsample(Line near, Line far, std::size_t count, std::int16_t* output) {
  const auto run = far != nullptr ? upsample_as<true> : upsample_as<false>;
  run(near, far, static_cast<std::ptrdiff_t>(count), output);
}

HWY_INLINE void store_levels(V16 levels, std::uint8_t* at) {
  const hn::Rebind<std::uint8_t, D16> narrow;
  hn::StoreU(hn::DemoteTo(narrow, levels), narrow, at);
}

// libjpeg's factors have 16 fractional bits. Whole multiples are taken out so that they fit an
// int16. For red and blue, 15 bits happen to round all 256 inputs the same way.
constexpr std::int16_t kRedFromRed = 13173;      // 1.402 - 1
constexpr std::int16_t kBlueFromBlue = 25297;    // 1.772 - 1
constexpr std::int16_t kGreenFromBlue = -22554;  // -0.34414
constexpr std::int16_t kGreenFromRed = 18734;    // -0.71414 + 1

void to_rgb(Line luma, Line blue, Line red, std::size_t count, Planes<std::uint8_t> rgb) {
  const V16 to_green =
      hn::InterleaveLower(D16(), hn::Set(D16(), kGreenFromBlue), hn::Set(D16(), kGreenFromRed));
  const V32 half = hn::Set(D32(), 1 << 15);
  const Planes<std::uint8_t> out = rgb;  // A copy that the stores cannot alias.
  for (std::size_t x = 0; x < count; x += hn::Lanes(D16())) {
    const V16 y = hn::Add(hn::LoadU(D16(), luma + x), hn::Set(D16(), 128));
    const V16 cb = blue != nullptr ? hn::LoadU(D16(), blue + x) : hn::Zero(D16());
    const V16 cr = blue != nullptr ? hn::LoadU(D16(), red + x) : hn::Zero(D16());
    const V16 green =
        narrow_sums(add_pair_products(half, hn::InterleaveLower(D16(), cb, cr), to_green),
                    add_pair_products(half, hn::InterleaveUpper(D16(), cb, cr), to_green), 16);
    store_levels(hn::Add(hn::Add(y, cr), hn::MulFixedPoint15(cr, hn::Set(D16(), kRedFromRed))),
                 out[0] + x);
    store_levels(hn::Add(hn::Sub(y, cr), green), out[1] + x);
    store_levels(hn::Add(hn::Add(y, cb), hn::MulFixedPoint15(cb, hn::Set(D16(), kBlueFromBlue))),
                 out[2] + x);
  }
}

#endif

}  // namespace feedline::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline::jpeg {

HWY_EXPORT(upsample);
HWY_EXPORT(to_rgb);

void upsample_line(const std::int16_t* near, const std::int16_t* far, std::size_t count,
                   std::int16_t* output) {
  HWY_DYNAMIC_DISPATCH(upsample)(near, far, count, output);
}

void convert_to_rgb(const std::int16_t* luma, const std::int16_t* blue, const std::int16_t* red,
                    std::size_t count, Planes<std::uint8_t> rgb) {
  HWY_DYNAMIC_DISPATCH(to_rgb)(luma, blue, red, count, rgb);
}

}  // namespace feedline::jpeg
#endif
