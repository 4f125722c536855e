#include "kernels/vertical.h"

#include <algorithm>
#include <cstring>

#define FEEDLINE_AVX512
#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/vertical.cpp"
#include <hwy/foreach_target.h>

#include "kernels/filter_sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {
namespace vertical {

using Rows = std::span<const std::uint8_t* const>;

#if HWY_TARGET == HWY_SCALAR

void blend_line(Rows rows, std::ptrdiff_t offset, const TapWeights& weights, std::size_t count,
                std::uint8_t* output) {
  for (std::size_t x = 0; x < count; ++x) {
    std::int32_t sum = 0;
    for (std::size_t tap = 0; tap < rows.size(); ++tap) {
      sum += rows[tap][offset + x] * whole_weight(weights, tap);
    }
    output[x] = to_level(sum, weights.shift);
  }
}

#else

struct RowPair {
  const std::uint8_t* first;
  const std::uint8_t* second;
  WeightVectors weights;
};

HWY_INLINE V16 repeat_pair(const std::int16_t* weights) {
  std::int32_t both = 0;
  std::memcpy(&both, weights, sizeof(both));
  return hn::BitCast(D16(), hn::Set(D32(), both));
}

/// kRows is 0 if the count is known only at run time. With it fixed, the rows' addresses and
/// weights stay in registers.
template <bool kHasHigh, std::size_t kRows>
HWY_NOINLINE void blend_pairs(Rows rows, std::ptrdiff_t offset, const TapWeights& weights,
                              std::size_t count, std::uint8_t* output) {
  const std::size_t taps = kRows > 0 ? kRows : rows.size();
  const int shift = weights.shift;
  const auto none = FilterSums<kHasHigh>::zero();
  const V8 zero = hn::Zero(D8());
  const auto pair_at = [&](std::size_t tap) HWY_ATTR {
    const V16 low = repeat_pair(weights.low + tap);
    return RowPair{rows[tap] + offset,
                   rows[tap + 1] + offset,
                   {low, kHasHigh ? repeat_pair(weights.high + tap) : low}};
  };
  RowPair held[std::max<std::size_t>(kRows / 2, 1)];
  for (std::size_t tap = 0; tap < kRows; tap += 2) held[tap / 2] = pair_at(tap);
  for (std::size_t x = 0; x < count; x += hn::Lanes(D8())) {
    // Each has a quarter of every 128-bit block.
    FilterSums<kHasHigh> sums[4] = {none, none, none, none};
#pragma GCC unroll 3
    for (std::size_t tap = 0; tap < taps; tap += 2) {
      const RowPair pair = kRows > 0 ? held[tap / 2] : pair_at(tap);
      const V8 a = hn::LoadU(D8(), pair.first + x);
      const V8 b = hn::LoadU(D8(), pair.second + x);
      const V8 lower = hn::InterleaveLower(D8(), a, b);
      const V8 upper = hn::InterleaveUpper(D8(), a, b);
      sums[0].add_pairs(hn::InterleaveLower(D8(), lower, zero), pair.weights);
      sums[1].add_pairs(hn::InterleaveUpper(D8(), lower, zero), pair.weights);
      sums[2].add_pairs(hn::InterleaveLower(D8(), upper, zero), pair.weights);
      sums[3].add_pairs(hn::InterleaveUpper(D8(), upper, zero), pair.weights);
    }
    hn::StoreU(narrow_to_levels(round_sums(sums[0].total(), sums[1].total(), shift),
                                round_sums(sums[2].total(), sums[3].total(), shift)),
               D8(), output + x);
  }
}

template <bool kHasHigh>
HWY_INLINE auto choose_blend(std::size_t rows) {
  switch (rows) {
    case 2: return &blend_pairs<kHasHigh, 2>;
    case 4: return &blend_pairs<kHasHigh, 4>;
    case 6: return &blend_pairs<kHasHigh, 6>;
    default: return &blend_pairs<kHasHigh, 0>;
  }
}

#endif

}  // namespace vertical

void blend_channels(vertical::Rows rows, std::ptrdiff_t stride, const TapWeights& weights,
                    std::size_t count, const Planes<std::uint8_t>& output) {
#if HWY_TARGET == HWY_SCALAR
  const auto blend = &vertical::blend_line;
#else
  const auto blend = weights.high != nullptr ? vertical::choose_blend<true>(rows.size())
                                             : vertical::choose_blend<false>(rows.size());
#endif
  for (int channel = 0; channel < output.channels; ++channel) {
    blend(rows, channel * stride, weights, count, output[channel]);
  }
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(blend_channels);

void blend_rows(std::span<const std::uint8_t* const> rows, std::ptrdiff_t stride,
                const TapWeights& weights, std::size_t count, const Planes<std::uint8_t>& output) {
  HWY_DYNAMIC_DISPATCH(blend_channels)(rows, stride, weights, count, output);
}

}  // namespace feedline
#endif
