#include "kernels/vertical.h"

#include <cstring>

#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/vertical.cpp"
#include <hwy/foreach_target.h>

#include "kernels/fixed_point-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {

using Lines = std::span<const std::int16_t* const>;

#if HWY_TARGET == HWY_SCALAR

void blend(Lines lines, const std::int16_t* weights, int shift, std::size_t count,
           std::uint8_t* output) {
  for (std::size_t x = 0; x < count; ++x) {
    std::int32_t sum = 0;
    for (std::size_t tap = 0; tap < lines.size(); ++tap) sum += lines[tap][x] * weights[tap];
    output[x] = to_level(sum, shift);
  }
}

#else

/// kLines is 0 if the count is known only at run time. With it fixed, and `output` not aliased,
/// the lines' addresses and weights stay in registers.
template <std::size_t kLines>
void blend_pairs(Lines lines, const std::int16_t* weights, int shift, std::size_t count,
                 std::uint8_t* HWY_RESTRICT output) {
  const hn::Rebind<std::uint8_t, D16> narrow;
  const std::size_t taps = kLines > 0 ? kLines : lines.size();
  const V32 half = hn::Set(D32(), 1 << (shift - 1));
  for (std::size_t x = 0; x < count; x += hn::Lanes(D16())) {
    V32 lower = half;
    V32 upper = half;
#pragma GCC unroll 2
    for (std::size_t tap = 0; tap < taps; tap += 2) {
      std::int32_t both = 0;
      std::memcpy(&both, weights + tap, sizeof(both));
      const V16 pair = hn::BitCast(D16(), hn::Set(D32(), both));
      const V16 a = hn::LoadU(D16(), lines[tap] + x);
      const V16 b = hn::LoadU(D16(), lines[tap + 1] + x);
      lower = add_pair_products(lower, hn::InterleaveLower(D16(), a, b), pair);
      upper = add_pair_products(upper, hn::InterleaveUpper(D16(), a, b), pair);
    }
    hn::StoreU(hn::DemoteTo(narrow, narrow_sums(lower, upper, shift)), narrow, output + x);
  }
}

void blend(Lines lines, const std::int16_t* weights, int shift, std::size_t count,
           std::uint8_t* output) {
  if (lines.size() == 2) return blend_pairs<2>(lines, weights, shift, count, output);
  if (lines.size() == 4) return blend_pairs<4>(lines, weights, shift, count, output);
  blend_pairs<0>(lines, weights, shift, count, output);
}

#endif

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(blend);

void blend_lines(std::span<const std::int16_t* const> lines, const std::int16_t* weights, int shift,
                 std::size_t count, std::uint8_t* output) {
  HWY_DYNAMIC_DISPATCH(blend)(lines, weights, shift, count, output);
}

}  // namespace feedline
#endif
