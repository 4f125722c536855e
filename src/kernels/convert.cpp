#include "kernels/convert.h"

#include <type_traits>

#include "core/levels.h"

#define FEEDLINE_AVX512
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

template <bool kBypass, typename T>
HWY_INLINE void convert_vector(const std::uint8_t* levels, VF offset, VF scale, T* output) {
  const hn::Rebind<std::uint8_t, D32> bytes;
  const VF level = hn::ConvertTo(DF(), hn::PromoteTo(D32(), hn::LoadU(bytes, levels)));
  const VF value = hn::Mul(hn::Sub(level, offset), scale);
  if constexpr (std::is_same_v<T, float>) {
    store<kBypass>(value, DF(), output);
  } else {
    store<kBypass>(narrow_numbers(value, T{}), Halves(), &output->bits);
  }
}

/// Converts as many levels as fill whole vectors, and returns how many that was.
template <bool kBypass, typename T>
HWY_INLINE std::size_t convert_vectors(const std::uint8_t* levels, std::size_t count,
                                       const LevelPattern& pattern, T* output) {
  constexpr std::size_t kLanes = hn::MaxLanes(DF());
  static_assert(3 * kLanes <= LevelPattern::kLength);
  // Three vectors hold a whole number of pixels.
  VF offsets[3];
  VF scales[3];
  for (std::size_t part = 0; part < 3; ++part) {
    offsets[part] = hn::Load(DF(), &pattern.offset[part * kLanes]);
    scales[part] = hn::Load(DF(), &pattern.scale[part * kLanes]);
  }
  const auto convert_at = [&](std::size_t x, std::size_t part) HWY_ATTR {
    convert_vector<kBypass>(levels + x, offsets[part], scales[part], output + x);
  };
  std::size_t x = 0;
  for (; x + 3 * kLanes <= count; x += 3 * kLanes) {
    convert_at(x, 0);
    convert_at(x + kLanes, 1);
    convert_at(x + 2 * kLanes, 2);
  }
  if (x + kLanes <= count) convert_at(x, 0);
  if (x + 2 * kLanes <= count) convert_at(x + kLanes, 1);
  return count - count % kLanes;
}

#endif

template <typename T>
HWY_INLINE void convert_as(const std::uint8_t* levels, std::size_t count,
                           const LevelPattern& pattern, [[maybe_unused]] bool bypass_cache,
                           std::byte* bytes) {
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

void convert(const Planes<const std::uint8_t>& levels, std::size_t count,
             const LevelPattern* patterns, DType dtype, bool bypass_cache,
             const Planes<std::byte>& output) {
  visit_float_type(dtype, [&](auto zero) HWY_ATTR {
    for (int line = 0; line < levels.channels; ++line) {
      convert_as<decltype(zero)>(levels[line], count, patterns[line], bypass_cache, output[line]);
    }
  });
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(convert);

void convert_levels(const Planes<const std::uint8_t>& levels, std::size_t count,
                    const LevelPattern* patterns, DType dtype, bool bypass_cache,
                    const Planes<std::byte>& output) {
  HWY_DYNAMIC_DISPATCH(convert)(levels, count, patterns, dtype, bypass_cache, output);
}

void finish_bypassing_writes() {
  hwy::FlushStream();
}

}  // namespace feedline
#endif
