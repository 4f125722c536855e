// The sums of the horizontal and the vertical filter. Included once for each instruction set.
#if defined(FEEDLINE_KERNELS_FILTER_SUMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FEEDLINE_KERNELS_FILTER_SUMS_INL_H
#undef FEEDLINE_KERNELS_FILTER_SUMS_INL_H
#else
#define FEEDLINE_KERNELS_FILTER_SUMS_INL_H
#endif

#include "kernels/filter_taps.h"
#include "kernels/fixed_point-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR

HWY_INLINE std::int32_t whole_weight(const TapWeights& weights, std::size_t tap) {
  return weights.low[tap] + (weights.high == nullptr ? 0 : weights.high[tap] * 65536);
}

#else

/// The two halves of a vector of weights. Without kHasHigh, `high` is never used.
struct WeightVectors {
  V16 low;
  V16 high;
};

/// In each 32-bit lane, a sum of weighted levels.
template <bool kHasHigh>
struct FilterSums {
  static HWY_INLINE FilterSums zero() { return {hn::Zero(D32()), hn::Zero(D32())}; }

  /// Each lane of `levels` holds two, as 16-bit numbers.
  HWY_INLINE void add_pairs(V8 levels, const WeightVectors& weights) {
    low = add_pair_products(low, hn::BitCast(D16(), levels), weights.low);
    if constexpr (kHasHigh) {
      high = add_pair_products(high, hn::BitCast(D16(), levels), weights.high);
    }
  }

  HWY_INLINE V32 total() const { return kHasHigh ? hn::Add(low, hn::ShiftLeft<16>(high)) : low; }

  V32 low;
  V32 high;
};

/// As narrow_sums(), but to the nearest. Rounding after the narrowing takes one operation for both.
HWY_INLINE V16 round_sums(V32 a, V32 b, int shift) {
  return hn::MulFixedPoint15(narrow_sums(a, b, shift - 1), hn::Set(D16(), 1 << 14));
}

#endif

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
