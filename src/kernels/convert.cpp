#include "kernels/convert.h"

#include <type_traits>

#include "core/levels.h"
#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convert.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>

#include "kernels/narrow-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {

#if HWY_TARGET != HWY_SCALAR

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
  std::size_t x = 0;
  for (std::size_t phase = 0; x + kLanes <= count; x += kLanes) {
    const VF level = hn::ConvertTo(DF(), hn::PromoteTo(D32(), hn::LoadU(bytes, levels + x)));
    const VF value = hn::Mul(hn::Sub(level, hn::Load(DF(), &pattern.offset[phase])),
                             hn::Load(DF(), &pattern.scale[phase]));
    if constexpr (std::is_same_v<T, float>) {
      store<kBypass>(value, DF(), output + x);
    } else {
      store<kBypass>(hn::DemoteTo(Halves(), narrow_bits(value, T{})), Halves(), &output[x].bits);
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
  visit_float_type(dtype, [&](auto zero) {
    convert_as<decltype(zero)>(levels, count, pattern, bypass_cache, output);
  });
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
