// Vector helpers that the filters share. Included once for each instruction set.
#if defined(FEEDLINE_KERNELS_FIXED_POINT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FEEDLINE_KERNELS_FIXED_POINT_INL_H
#undef FEEDLINE_KERNELS_FIXED_POINT_INL_H
#else
#define FEEDLINE_KERNELS_FIXED_POINT_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// A sum with `shift` fractional bits, rounded to a level.
HWY_INLINE std::uint8_t to_level(std::int32_t sum, int shift) {
  return std::clamp((sum + (1 << (shift - 1))) >> shift, 0, 255);
}

#if HWY_TARGET != HWY_SCALAR

/// Whole vectors. They have 512 bits only in files that define FEEDLINE_AVX512: see simd.h.
using D32 = hn::CappedTag<std::int32_t, 16>;
using D16 = hn::Repartition<std::int16_t, D32>;
using D8 = hn::Repartition<std::uint8_t, D32>;
using V32 = hn::Vec<D32>;
using V16 = hn::Vec<D16>;
using V8 = hn::Vec<D8>;

/// The 16 bytes at each block's start.
template <typename D = D8>
HWY_INLINE hn::Vec<D> load_windows(const std::uint8_t* line, const std::int32_t* starts) {
  if constexpr (hn::MaxLanes(D()) == 16) {
    return hn::LoadU(D(), line + starts[0]);
  } else {
    using Half = hn::Half<D>;
    return hn::Combine(D(), load_windows<Half>(line, starts + hn::MaxLanes(Half()) / 16),
                       load_windows<Half>(line, starts));
  }
}

/// sum[i] + a[2i] * b[2i] + a[2i + 1] * b[2i + 1].
HWY_INLINE V32 add_pair_products(V32 sum, V16 a, V16 b) {
  V32 rest = hn::Zero(D32());
  const V32 first = hn::ReorderWidenMulAccumulate(D32(), a, b, hn::Zero(D32()), rest);
  return hn::Add(sum, hn::RearrangeToOddPlusEven(first, rest));
}

/// Drops the fractional bits, and narrows. Each 128-bit block of the result has that block of `a`
/// and then that of `b`.
HWY_INLINE V16 narrow_sums(V32 a, V32 b, int shift) {
  return hn::ReorderDemote2To(D16(), hn::ShiftRightSame(a, shift), hn::ShiftRightSame(b, shift));
}

#endif

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
