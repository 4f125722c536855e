// Arithmetic on levels in 16-bit lanes, which the colour kernels share. Unlike fixed_point-inl.h,
// it also suits vectors of one lane. Included once for each instruction set.
#if defined(FEEDLINE_KERNELS_LEVELS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FEEDLINE_KERNELS_LEVELS_INL_H
#undef FEEDLINE_KERNELS_LEVELS_INL_H
#else
#define FEEDLINE_KERNELS_LEVELS_INL_H
#endif

#include <hwy/highway.h>

#include <cmath>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Wide = hn::CappedTag<std::int16_t, 32>;
using Single = hn::CappedTag<std::int16_t, 1>;
using Levels = hn::Vec<Wide>;
inline constexpr std::size_t kLanes = hn::MaxLanes(Wide());

template <typename D>
HWY_INLINE hn::Vec<D> load_levels(D d, const std::uint8_t* at) {
  return hn::PromoteTo(d, hn::LoadU(hn::Rebind<std::uint8_t, D>(), at));
}

/// Cuts them to the range from 0 to 255.
template <typename D>
HWY_INLINE void store_levels(hn::Vec<D> levels, D /*d*/, std::uint8_t* at) {
  const hn::Rebind<std::uint8_t, D> bytes;
  hn::StoreU(hn::DemoteTo(bytes, levels), bytes, at);
}

/// base + factor * (level - base), rounded down, with the factor rounded to 16 fractional bits.
/// A factor above 127 could overflow.
class Blend {
 public:
  explicit Blend(double factor) {
    const auto fixed = static_cast<std::int32_t>(std::lround(factor * 65536));
    whole_ = (fixed + 32768) >> 16;
    fraction_ = fixed - whole_ * 65536;
  }

  template <typename V>
  HWY_INLINE V operator()(V base, V level) const {
    const hn::DFromV<V> d;
    const V difference = hn::Sub(level, base);
    return hn::Add(hn::Add(base, hn::Mul(difference, hn::Set(d, whole_))),
                   hn::MulHigh(difference, hn::Set(d, fraction_)));
  }

 private:
  std::int16_t whole_;
  std::int16_t fraction_;  // From -1/2 to 1/2.
};

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
