#include "kernels/convert.h"

#include <type_traits>

#include "core/levels.h"
#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convert.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>

#include "kernels/fixed_point-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {

#if HWY_TARGET != HWY_SCALAR

using DF = hn::Rebind<float, D32>;
using VF = hn::Vec<DF>;

// The vector twins of narrow(). Highway's own demotions round differently on different targets.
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

template <bool kBypass, typename D>
HWY_INLINE void store(hn::Vec<D> vector, D d, hn::TFromD<D>* at) {
  // Highway cannot stream less than a 128-bit vector.
  if constexpr (kBypass && hn::MaxLanes(D()) * sizeof(*at) >= 16) {
    hn::Stream(vector, d, at);
  } else {
    hn::StoreU(vector, d, at);
  }
}

/// Converts as many levels as fill whole vectors, and returns how many that was.
template <bool kBypass, typename T>
HWY_INLINE std::size_t convert_vectors(const std::uint8_t* levels, std::size_t count,
                                       const LevelPattern& pattern, T* HWY_RESTRICT output) {
  constexpr std::size_t kLanes = hn::MaxLanes(DF());
  const hn::Rebind<std::uint8_t, D32> bytes;
  const hn::Rebind<std::uint16_t, D32> halves;
  std::size_t x = 0;
  for (std::size_t phase = 0; x + kLanes <= count; x += kLanes) {
    const VF level = hn::ConvertTo(DF(), hn::PromoteTo(D32(), hn::LoadU(bytes, levels + x)));
    const VF value = hn::Mul(hn::Sub(level, hn::Load(DF(), &pattern.offset[phase])),
                             hn::Load(DF(), &pattern.scale[phase]));
    if constexpr (std::is_same_v<T, float>) {
      store<kBypass>(value, DF(), output + x);
    } else {
      store<kBypass>(hn::DemoteTo(halves, narrow_bits(value, T{})), halves, &output[x].bits);
    }
    phase = phase + kLanes == LevelPattern::kLength ? 0 : phase + kLanes;
  }
  return x;
}

#endif

template <typename T>
void convert_as(const std::uint8_t* levels, std::size_t count, const LevelPattern& pattern,
                [[maybe_unused]] bool bypass_cache, std::byte* bytes) {
  T* output = reinterpret_cast<T*>(bytes);
  std::size_t x = 0;
#if HWY_TARGET != HWY_SCALAR
  x = bypass_cache ? convert_vectors<true>(levels, count, pattern, output)
                   : convert_vectors<false>(levels, count, pattern, output);
#endif
  for (; x < count; ++x) {
    const std::size_t phase = x % LevelPattern::kLength;
    output[x] = convert_level<T>(levels[x], pattern.offset[phase], pattern.scale[phase]);
  }
}

void convert(const std::uint8_t* levels, std::size_t count, const LevelPattern& pattern,
             DType dtype, bool bypass_cache, std::byte* output) {
  const auto run = dtype == DType::kFloat16    ? convert_as<Float16>
                   : dtype == DType::kBFloat16 ? convert_as<BFloat16>
                                               : convert_as<float>;
  run(levels, count, pattern, bypass_cache, output);
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(convert);

void convert_levels(const std::uint8_t* levels, std::size_t count, const LevelPattern& pattern,
                    DType dtype, bool bypass_cache, std::byte* output) {
  HWY_DYNAMIC_DISPATCH(convert)(levels, count, pattern, dtype, bypass_cache, output);
}

void finish_bypassing_writes() {
  hwy::FlushStream();
}

}  // namespace feedline
#endif
