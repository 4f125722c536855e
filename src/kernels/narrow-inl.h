// The vector twins of narrow() and widen(). Highway's own demotions round differently on different
// targets. Included once for each instruction set.
#if defined(FEEDLINE_KERNELS_NARROW_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FEEDLINE_KERNELS_NARROW_INL_H
#undef FEEDLINE_KERNELS_NARROW_INL_H
#else
#define FEEDLINE_KERNELS_NARROW_INL_H
#endif

#include "core/edits.h"
#include "kernels/fixed_point-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {

#if HWY_TARGET != HWY_SCALAR

using DF = hn::Rebind<float, D32>;
using VF = hn::Vec<DF>;

HWY_INLINE V32 narrow_bits(VF value, BFloat16 /*type*/) {
  const V32 bits = hn::BitCast(D32(), value);
  const V32 odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(D32(), 1));
  const V32 rounded = hn::Add(hn::Add(bits, hn::Set(D32(), 0x7fff)), odd);
  return hn::And(hn::ShiftRight<16>(rounded), hn::Set(D32(), 0xffff));
}

HWY_INLINE V32 narrow_bits(VF value, Float16 /*type*/) {
  const V32 sign = hn::And(hn::ShiftRight<16>(hn::BitCast(D32(), value)), hn::Set(D32(), 0x8000));
  const V32 size = hn::BitCast(D32(), hn::Abs(value));
  const VF rounder = hn::Set(DF(), half::kSubnormalRounder);
  const V32 subnormal =
      hn::Sub(hn::BitCast(D32(), hn::Add(hn::Abs(value), rounder)), hn::BitCast(D32(), rounder));
  const V32 odd = hn::And(hn::ShiftRight<13>(size), hn::Set(D32(), 1));
  const V32 bias = hn::Set(D32(), 0xfff - static_cast<std::int32_t>(half::kExponentGap));
  const V32 normal = hn::ShiftRight<13>(hn::Add(hn::Add(size, bias), odd));
  const V32 rounded =
      hn::IfThenElse(hn::Lt(size, hn::Set(D32(), half::kSmallestNormal)), subnormal, normal);
  return hn::Or(sign, hn::Min(rounded, hn::Set(D32(), half::kInfinity)));
}

HWY_INLINE VF widen_bits(V32 bits, BFloat16 /*type*/) {
  return hn::BitCast(DF(), hn::ShiftLeft<16>(bits));
}

HWY_INLINE VF widen_bits(V32 bits, Float16 /*type*/) {
  const V32 size = hn::And(bits, hn::Set(D32(), 0x7fff));
  const V32 gap = hn::Set(D32(), half::kExponentGap);
  const V32 normal = hn::Add(hn::ShiftLeft<13>(size), gap);
  const V32 wide =
      hn::Add(normal, hn::IfThenZeroElse(hn::Lt(size, hn::Set(D32(), half::kInfinity)), gap));
  const VF subnormal = hn::Mul(hn::ConvertTo(DF(), size), hn::Set(DF(), 0x1p-24F));
  const V32 magnitude = hn::IfThenElse(hn::Lt(normal, hn::Set(D32(), half::kSmallestNormal)),
                                       hn::BitCast(D32(), subnormal), wide);
  return hn::BitCast(DF(), hn::Or(magnitude, hn::ShiftLeft<16>(hn::Xor(bits, size))));
}

using Halves = hn::Rebind<std::uint16_t, D32>;

/// As narrow(): no lane is NaN.
template <typename T>
HWY_INLINE hn::Vec<Halves> narrow_numbers(VF vector, T type) {
  return hn::DemoteTo(Halves(), narrow_bits(vector, type));
}

template <typename T>
HWY_INLINE VF load_widened(const T* values) {
  return widen_bits(hn::PromoteTo(D32(), hn::LoadU(Halves(), &values->bits)), T{});
}

/// As narrow_any().
template <typename T>
HWY_INLINE void store_narrowed(VF vector, T* values) {
  const V32 bits = hn::IfThenElse(hn::RebindMask(D32(), hn::IsNaN(vector)),
                                  hn::Set(D32(), kNarrowNaN), narrow_bits(vector, T{}));
  hn::StoreU(hn::DemoteTo(Halves(), bits), Halves(), &values->bits);
}

HWY_INLINE VF load_widened(const float* values) {
  return hn::LoadU(DF(), values);
}

HWY_INLINE void store_narrowed(VF vector, float* values) {
  hn::StoreU(vector, DF(), values);
}

// Here Highway's conversions are the processor's own, which are exact and several times faster.
#if (HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3) && !defined(HWY_DISABLE_F16C)

using DHalf = hn::Rebind<hwy::float16_t, D32>;

HWY_INLINE VF load_widened(const Float16* values) {
  return hn::PromoteTo(DF(), hn::BitCast(DHalf(), hn::LoadU(Halves(), &values->bits)));
}

HWY_INLINE hn::Vec<Halves> narrow_numbers(VF vector, Float16 /*type*/) {
  return hn::BitCast(Halves(), hn::DemoteTo(DHalf(), vector));
}

HWY_INLINE void store_narrowed(VF vector, Float16* values) {
  const VF plain_nan = hn::BitCast(DF(), hn::Set(D32(), 0x7fffffff));
  const VF plain = hn::IfThenElse(hn::IsNaN(vector), plain_nan, vector);
  hn::StoreU(narrow_numbers(plain, Float16{}), Halves(), &values->bits);
}

#endif
#endif

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
