#include "codecs/jpeg/color.h"

#define FEEDLINE_AVX512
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
            const Planes<std::uint8_t>& /*rgb*/) {}

#else

namespace hn = hwy::HWY_NAMESPACE;
using feedline::HWY_NAMESPACE::add_pair_products;
using feedline::HWY_NAMESPACE::D16;
using feedline::HWY_NAMESPACE::D32;
using feedline::HWY_NAMESPACE::D8;
using feedline::HWY_NAMESPACE::narrow_sums;
using feedline::HWY_NAMESPACE::narrow_to_levels;
using feedline::HWY_NAMESPACE::transpose_blocks;
using feedline::HWY_NAMESPACE::V16;
using feedline::HWY_NAMESPACE::V32;
using feedline::HWY_NAMESPACE::V8;

HWY_INLINE V16 triple(V16 v) {
  return hn::Add(hn::Add(v, v), v);
}

/// Writes the first lane of `left`, the first of `right`, the second of `left`, and so on.
HWY_INLINE void store_alternately(V16 left, V16 right, std::int16_t* output) {
#if HWY_TARGET == HWY_AVX3  // Highway takes six shuffles where four will do.
  const __m512i lower = hn::InterleaveLower(D16(), left, right).raw;
  const __m512i upper = hn::InterleaveUpper(D16(), left, right).raw;
  const __m512i first = _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11);
  const __m512i second = _mm512_setr_epi64(4, 5, 12, 13, 6, 7, 14, 15);
  hn::StoreU(V16{_mm512_permutex2var_epi64(lower, first, upper)}, D16(), output);
  hn::StoreU(V16{_mm512_permutex2var_epi64(lower, second, upper)}, D16(), output + 32);
#else
  hn::StoreInterleaved2(left, right, D16(), output);
#endif
}

template <bool kTall>
void upsample_as(Line near, Line far, std::ptrdiff_t count, std::int16_t* output) {
  constexpr int kShift = kTall ? 4 : 2;
  // libjpeg rounds neighbours differently, so that the errors cancel.
  const V16 left_bias = hn::Set(D16(), kTall ? 8 : 1);
  const V16 right_bias = hn::Set(D16(), kTall ? 7 : 2);
  for (std::ptrdiff_t x = 0; x < count; x += hn::MaxLanes(D16())) {
    V16 own = triple(hn::LoadU(D16(), near + x));
    if constexpr (kTall) own = hn::Add(own, hn::LoadU(D16(), far + x));
    // If tall, the weights are 9 and 3 in the sample's own column, and 3 and 1 in the neighbour's.
    const auto mix_with = [&](std::ptrdiff_t neighbour) HWY_ATTR {
      const V16 sum = hn::Add(own, hn::LoadU(D16(), near + neighbour));
      return kTall ? hn::Add(triple(sum), hn::LoadU(D16(), far + neighbour)) : sum;
    };
    const V16 left = hn::Add(mix_with(x - 1), left_bias);
    const V16 right = hn::Add(mix_with(x + 1), right_bias);
    store_alternately(hn::ShiftRight<kShift>(left), hn::ShiftRight<kShift>(right), output + 2 * x);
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

/// Two lines share the shuffles.
HWY_INLINE void store_levels(V16 a, V16 b, std::uint8_t* at_a, std::uint8_t* at_b) {
  const hn::Half<D8> half;
  const V8 both = transpose_blocks<std::int64_t>(narrow_to_levels(a, b));
  hn::StoreU(hn::LowerHalf(half, both), half, at_a);
  hn::StoreU(hn::UpperHalf(half, both), half, at_b);
}

// libjpeg's factors have 16 fractional bits. Whole multiples are taken out so that they fit an
// int16. For red and blue, 15 bits happen to round all 256 inputs the same way.
constexpr std::int16_t kRedFromRed = 13173;      // 1.402 - 1
constexpr std::int16_t kBlueFromBlue = 25297;    // 1.772 - 1
constexpr std::int16_t kGreenFromBlue = -22554;  // -0.34414
constexpr std::int16_t kGreenFromRed = 18734;    // -0.71414 + 1

void to_rgb(Line luma, Line blue, Line red, std::size_t count, const Planes<std::uint8_t>& rgb) {
  const V16 to_green =
      hn::InterleaveLower(D16(), hn::Set(D16(), kGreenFromBlue), hn::Set(D16(), kGreenFromRed));
  const V32 half = hn::Set(D32(), 1 << 15);
  const Planes<std::uint8_t> out = {rgb.data, rgb.stride, 3};  // The stores cannot alias a copy.
  for (std::size_t x = 0; x < count; x += hn::Lanes(D16())) {
    const V16 y = hn::Add(hn::LoadU(D16(), luma + x), hn::Set(D16(), 128));
    if (blue == nullptr) {
      for (int channel = 0; channel < 3; ++channel) store_levels(y, out[channel] + x);
      continue;
    }
    const V16 cb = hn::LoadU(D16(), blue + x);
    const V16 cr = hn::LoadU(D16(), red + x);
    const V16 green =
        narrow_sums(add_pair_products(half, hn::InterleaveLower(D16(), cb, cr), to_green),
                    add_pair_products(half, hn::InterleaveUpper(D16(), cb, cr), to_green), 16);
    store_levels(hn::Add(hn::Add(y, cr), hn::MulFixedPoint15(cr, hn::Set(D16(), kRedFromRed))),
                 hn::Add(hn::Add(y, cb), hn::MulFixedPoint15(cb, hn::Set(D16(), kBlueFromBlue))),
                 out[0] + x, out[2] + x);
    store_levels(hn::Add(hn::Sub(y, cr), green), out[1] + x);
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
                    std::size_t count, const Planes<std::uint8_t>& rgb) {
  HWY_DYNAMIC_DISPATCH(to_rgb)(luma, blue, red, count, rgb);
}

}  // namespace feedline::jpeg
#endif
