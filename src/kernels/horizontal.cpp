#include "kernels/horizontal.h"

#include <algorithm>

#define FEEDLINE_AVX512
#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/horizontal.cpp"
#include <hwy/foreach_target.h>

#include "kernels/filter_sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {
namespace horizontal {

using Input = Planes<const std::uint8_t>;
using Output = Planes<std::uint8_t>;

#if HWY_TARGET == HWY_SCALAR

void filter_plainly(const FilterTaps& taps, const Input& input, const Output& output) {
  for (int channel = 0; channel < input.channels; ++channel) {
    for (std::size_t x = 0; x < taps.runs.size(); ++x) {
      const TapWeights weights = taps.weights_of(x);
      std::int32_t sum = 0;
      for (int tap = 0; tap < taps.runs[x].count; ++tap) {
        sum += input[channel][taps.runs[x].first + tap] * whole_weight(weights, tap);
      }
      output[channel][x] = to_level(sum, weights.shift);
    }
  }
}

#else

using Form = HorizontalTable::Form;
constexpr std::size_t kGroup = HorizontalTable::kGroup;
constexpr std::size_t kQuad = HorizontalTable::kQuad;
constexpr std::size_t kLanes = hn::MaxLanes(D32());

/// The windows of a vector's quads, from output `x` on, in a line that starts at `line`.
template <Form kForm>
HWY_INLINE V8 windows_at(const HorizontalTable& table, std::size_t x, const std::uint8_t* line) {
  if constexpr (kForm == Form::kNear && kLanes == kGroup) {
    const V32 words = hn::BitCast(D32(), hn::LoadU(D8(), line + table.group_starts[x / kGroup]));
    return hn::BitCast(D8(),
                       hn::TableLookupLanes(words, hn::SetTableIndices(D32(), table.words + x)));
  } else {
    return load_windows(line, table.starts + x / kQuad);
  }
}

/// The sums of a vector of outputs from `x` on, for each channel. The channels share each load of
/// the table. kPairs is 0 if the count is known only at run time.
template <int kChannels, bool kHasHigh, Form kForm, std::size_t kPairs>
HWY_INLINE void gather_sums(const HorizontalTable& table, const Input& input, std::size_t x,
                            V32* totals) {
  constexpr std::size_t kWeightsOfPair = (kHasHigh ? 2 : 1) * kGroup * 2;
  const std::size_t pairs = kPairs > 0 ? kPairs : table.pairs;
  const std::int16_t* weights =
      table.weights + x / kGroup * pairs * kWeightsOfPair + x % kGroup * 2;
  const V8 shuffle = hn::Load(D8(), table.shuffles + x * 4);
  FilterSums<kHasHigh> sums[kChannels];
  V8 windows[kChannels];
  const auto add_pair = [&](std::size_t pair, V8 bytes) HWY_ATTR {
    const std::int16_t* low = weights + pair * kWeightsOfPair;
    const WeightVectors both = {hn::Load(D16(), low),
                                hn::Load(D16(), kHasHigh ? low + kGroup * 2 : low)};
#pragma GCC unroll 3
    for (int channel = 0; channel < kChannels; ++channel) {
      sums[channel].add_pairs(hn::TableLookupBytesOr0(windows[channel], bytes), both);
    }
  };

#pragma GCC unroll 3
  for (auto& sum : sums) sum = FilterSums<kHasHigh>::zero();
#pragma GCC unroll 2
  for (std::size_t pair = 0; pair < pairs; pair += kForm == Form::kFar ? 1 : 2) {
#pragma GCC unroll 3
    for (int channel = 0; channel < kChannels; ++channel) {
      windows[channel] = windows_at<kForm>(table, x, input[channel] + pair * 2);
    }
    add_pair(pair, shuffle);
    if (kForm != Form::kFar && pair + 1 < pairs) {
      add_pair(pair + 1, hn::Add(shuffle, hn::Set(D8(), 2)));
    }
  }
#pragma GCC unroll 3
  for (int channel = 0; channel < kChannels; ++channel) totals[channel] = sums[channel].total();
}

/// In each block, the four lanes' sum of `a`, of `b`, of `c` and of `d`.
HWY_INLINE V32 sum_across_blocks(V32 a, V32 b, V32 c, V32 d) {
  const hn::Repartition<std::int64_t, D32> d64;
  const auto ab =
      hn::BitCast(d64, hn::Add(hn::InterleaveLower(D32(), a, b), hn::InterleaveUpper(D32(), a, b)));
  const auto cd =
      hn::BitCast(d64, hn::Add(hn::InterleaveLower(D32(), c, d), hn::InterleaveUpper(D32(), c, d)));
  return hn::Add(hn::BitCast(D32(), hn::InterleaveLower(d64, ab, cd)),
                 hn::BitCast(D32(), hn::InterleaveUpper(d64, ab, cd)));
}

/// Each 128-bit block has parts of one dot product: that of output `x`, of `x + 1`, and so on.
template <int kChannels, bool kHasHigh>
HWY_INLINE void dot_blocks(const HorizontalTable& table, const Input& input, std::size_t x,
                           V32* parts) {
  constexpr int kSlice = HorizontalTable::kSlice;
  const std::int16_t* weights = table.weights + x * kSlice;
  const auto next_weights = [&]() HWY_ATTR {
    const V16 low = hn::Load(D16(), weights);
    const V16 high = kHasHigh ? hn::Load(D16(), weights + table.slice_stride) : low;
    weights += (kHasHigh ? 2 : 1) * table.slice_stride;
    return WeightVectors{low, high};
  };

  const V8 zero = hn::Zero(D8());
  FilterSums<kHasHigh> sums[kChannels];
#pragma GCC unroll 3
  for (auto& sum : sums) sum = FilterSums<kHasHigh>::zero();
  for (int tap = 0; tap < table.taps.width; tap += 2 * kSlice) {
    V8 windows[kChannels];
    const WeightVectors lower = next_weights();
#pragma GCC unroll 3
    for (int channel = 0; channel < kChannels; ++channel) {
      windows[channel] = load_windows(input[channel] + tap, table.starts + x);
      sums[channel].add_pairs(hn::InterleaveLower(D8(), windows[channel], zero), lower);
    }
    if (tap + kSlice >= table.taps.width) break;
    const WeightVectors upper = next_weights();
#pragma GCC unroll 3
    for (int channel = 0; channel < kChannels; ++channel) {
      sums[channel].add_pairs(hn::InterleaveUpper(D8(), windows[channel], zero), upper);
    }
  }
#pragma GCC unroll 3
  for (int channel = 0; channel < kChannels; ++channel) parts[channel] = sums[channel].total();
}

/// As gather_sums(), for the dotted form.
template <int kChannels, bool kHasHigh>
HWY_INLINE void dot_sums(const HorizontalTable& table, const Input& input, std::size_t x,
                         V32* totals) {
  constexpr std::size_t kBlocks = kLanes / kQuad;
  V32 parts[kQuad][kChannels];
#pragma GCC unroll 4
  for (std::size_t part = 0; part < kQuad; ++part) {
    dot_blocks<kChannels, kHasHigh>(table, input, x + part * kBlocks, parts[part]);
  }
#pragma GCC unroll 3
  for (int channel = 0; channel < kChannels; ++channel) {
    const V32 sums = sum_across_blocks(parts[0][channel], parts[1][channel], parts[2][channel],
                                       parts[3][channel]);
    totals[channel] = hn::BitCast(D32(), transpose_blocks<std::int32_t>(hn::BitCast(D8(), sums)));
  }
}

/// Writes the levels of `left` and then those of `right`.
HWY_INLINE void store_sums(V32 left, V32 right, int shift, std::uint8_t* levels) {
  const V16 both = round_sums(left, right, shift);
  // Each block starts with a word of `left`'s levels and one of `right`'s.
  const V8 bytes = transpose_blocks<std::int32_t>(narrow_to_levels(both, both));
  hn::StoreU(hn::LowerHalf(hn::Half<D8>(), bytes), hn::Half<D8>(), levels);
}

template <int kChannels, bool kHasHigh, Form kForm, std::size_t kPairs = 0>
HWY_FLATTEN HWY_NOINLINE void filter_as(const HorizontalTable& shared_table, const Input& from,
                                        const Output& to) {
  // Copies, which the stores cannot alias.
  const HorizontalTable table = shared_table;
  const Input input = {from.data, from.stride, kChannels};
  const Output output = {to.data, to.stride, kChannels};
  const int shift = table.taps.weights.shift;
  for (std::size_t x = 0; x < table.taps.runs.size(); x += 2 * kLanes) {
    V32 sums[2][kChannels];
#pragma GCC unroll 2
    for (std::size_t side = 0; side < 2; ++side) {
      if constexpr (kForm == Form::kDotted) {
        dot_sums<kChannels, kHasHigh>(table, input, x + side * kLanes, sums[side]);
      } else {
        gather_sums<kChannels, kHasHigh, kForm, kPairs>(table, input, x + side * kLanes,
                                                        sums[side]);
      }
    }
#pragma GCC unroll 3
    for (int channel = 0; channel < kChannels; ++channel) {
      store_sums(sums[0][channel], sums[1][channel], shift, output[channel] + x);
    }
  }
}

template <int kChannels, bool kHasHigh>
HWY_INLINE auto choose_filter(const HorizontalTable& table) {
  if (table.form == Form::kDotted) return &filter_as<kChannels, kHasHigh, Form::kDotted>;
  if (table.form == Form::kFar) return &filter_as<kChannels, kHasHigh, Form::kFar>;
  if (table.form == Form::kMiddle) return &filter_as<kChannels, kHasHigh, Form::kMiddle>;
  if constexpr (kChannels == 3) {
    if (table.pairs == 1) return &filter_as<kChannels, kHasHigh, Form::kNear, 1>;
    if (table.pairs == 2) return &filter_as<kChannels, kHasHigh, Form::kNear, 2>;
    if (table.pairs == 3) return &filter_as<kChannels, kHasHigh, Form::kNear, 3>;
  }
  return &filter_as<kChannels, kHasHigh, Form::kNear>;
}

template <int kChannels>
HWY_INLINE auto choose_filter(const HorizontalTable& table) {
  return table.taps.weights.high != nullptr ? choose_filter<kChannels, true>(table)
                                            : choose_filter<kChannels, false>(table);
}

#endif

}  // namespace horizontal

void filter_row(const HorizontalTable& table, const horizontal::Input& input,
                const horizontal::Output& output) {
#if HWY_TARGET == HWY_SCALAR
  horizontal::filter_plainly(table.taps, input, output);
#else
  const auto filter = input.channels == 1 ? horizontal::choose_filter<1>(table)
                                          : horizontal::choose_filter<3>(table);
  filter(table, input, output);
#endif
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(filter_row);

void HorizontalFilter::apply(const Planes<const std::uint8_t>& input,
                             const Planes<std::uint8_t>& output) const {
  HWY_DYNAMIC_DISPATCH(filter_row)(table_, input, output);
}

}  // namespace feedline
#endif
