#include "kernels/exact_filter.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/arithmetic.h"
#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/exact_filter.cpp"
#include <hwy/foreach_target.h>

#include "kernels/fixed_point-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {
namespace exact {

using Table = ExactRowFilter::Table;
using Rows = std::span<const std::uint8_t* const>;
using Sums = hn::CappedTag<std::int32_t, 8>;
using Bytes = hn::Rebind<std::uint8_t, Sums>;
constexpr std::size_t kSums = hn::MaxLanes(Sums());

HWY_INLINE hn::Vec<Sums> add_product(hn::Vec<Sums> sum, const std::uint8_t* levels,
                                     hn::Vec<Sums> weights) {
  return hn::Add(sum, hn::Mul(hn::PromoteTo(Sums(), hn::LoadU(Bytes(), levels)), weights));
}

HWY_INLINE void store_sums(hn::Vec<Sums> sums, int shift, std::uint8_t* levels) {
  hn::StoreU(hn::DemoteTo(Bytes(), hn::ShiftRightSame(sums, shift)), Bytes(), levels);
}

/// kTaps is 0 if their number is known only at run time.
template <std::size_t kTaps>
void blend_line(Rows rows, std::ptrdiff_t offset, const std::int32_t* HWY_RESTRICT weights,
                int shift, std::size_t count, std::uint8_t* HWY_RESTRICT output) {
  const std::size_t taps = kTaps > 0 ? kTaps : rows.size();
  const auto half = hn::Set(Sums(), 1 << (shift - 1));
  for (std::size_t x = 0; x < count; x += 2 * kSums) {
    auto left = half;
    auto right = half;
#pragma GCC unroll 8
    for (std::size_t tap = 0; tap < taps; ++tap) {
      const auto weight = hn::Set(Sums(), weights[tap]);
      left = add_product(left, rows[tap] + offset + x, weight);
      right = add_product(right, rows[tap] + offset + x + kSums, weight);
    }
    store_sums(left, shift, output + x);
    store_sums(right, shift, output + x + kSums);
  }
}

/// The channels share each load of the weights.
template <int kChannels>
void filter_by_dots(const ExactTaps& taps, Planes<const std::uint8_t> input,
                    Planes<std::uint8_t> output) {
  const int shift = taps.shift;
  const std::size_t stride = taps.stride;
  const std::int32_t* weights = taps.weights.data();
  for (const ExactTaps::Run run : taps.runs) {
    hn::Vec<Sums> sums[kChannels];
    std::fill_n(sums, kChannels, hn::Zero(Sums()));
    for (int tap = 0; tap < run.count; tap += kSums) {
      const auto some = hn::LoadU(Sums(), weights + tap);
#pragma GCC unroll 3
      for (int channel = 0; channel < kChannels; ++channel) {
        sums[channel] = add_product(sums[channel], input[channel] + run.first + tap, some);
      }
    }
#pragma GCC unroll 3
    for (int channel = 0; channel < kChannels; ++channel) {
      *output[channel] = to_level(hn::GetLane(hn::SumOfLanes(Sums(), sums[channel])), shift);
    }
    ++output.data;
    weights += stride;
  }
}

#if HWY_TARGET != HWY_SCALAR

/// The channels share each load of the table.
template <int kChannels, std::ptrdiff_t kTaps>
void filter_quads(const Table table, Planes<const std::uint8_t> input,
                  Planes<std::uint8_t> output) {
  const std::ptrdiff_t taps = kTaps > 0 ? kTaps : table.taps->width;
  const auto outputs = std::ssize(table.taps->runs);
  const int shift = table.taps->shift;
  for (std::ptrdiff_t x = 0; x < outputs; x += kSums) {
    const std::int32_t* weights = table.weights + x / 8 * 8 * taps + x % 8;
    const std::int32_t starts[2] = {table.starts[x / 4], table.starts[x / 4 + kSums / 8]};
    const V32 firsts = hn::BitCast(D32(), hn::Load(D8(), table.shuffles + x * 4));
    V32 sums[kChannels];
    V8 windows[kChannels];
#pragma GCC unroll 3
    for (int channel = 0; channel < kChannels; ++channel) {
      sums[channel] = hn::Set(D32(), 1 << (shift - 1));
      windows[channel] = hn::Zero(D8());
    }
#pragma GCC unroll 16
    for (std::ptrdiff_t tap = 0; tap < taps; ++tap) {
      const V8 shuffle = hn::BitCast(D8(), hn::Add(firsts, hn::Set(D32(), tap & 3)));
      const V32 weight = hn::Load(D32(), weights + tap * 8);
#pragma GCC unroll 3
      for (int channel = 0; channel < kChannels; ++channel) {
        if ((tap & 3) == 0) windows[channel] = load_windows(input[channel] + tap, starts);
        const V32 levels = hn::BitCast(D32(), hn::TableLookupBytesOr0(windows[channel], shuffle));
        sums[channel] = hn::Add(sums[channel], hn::Mul(levels, weight));
      }
    }
#pragma GCC unroll 3
    for (int channel = 0; channel < kChannels; ++channel) {
      store_sums(sums[channel], shift, output[channel] + x);
    }
  }
}

#endif

}  // namespace exact

void filter_exactly(const exact::Table& table, Planes<const std::uint8_t> input,
                    Planes<std::uint8_t> output) {
#if HWY_TARGET != HWY_SCALAR
  if (table.has_quads) {
    if (input.channels == 1) return exact::filter_quads<1, 0>(table, input, output);
    constexpr auto kByTaps =
        []<std::ptrdiff_t... kTaps>(std::integer_sequence<std::ptrdiff_t, kTaps...>) {
      return std::array{&exact::filter_quads<3, kTaps>...};
    }
    (std::make_integer_sequence<std::ptrdiff_t, 17>());
    const std::size_t taps = table.taps->width;
    return kByTaps[taps < kByTaps.size() ? taps : 0](table, input, output);
  }
#endif
  if (input.channels == 1) return exact::filter_by_dots<1>(*table.taps, input, output);
  exact::filter_by_dots<3>(*table.taps, input, output);
}

void blend_exactly(exact::Rows rows, std::ptrdiff_t stride, const std::int32_t* weights, int shift,
                   std::size_t count, Planes<std::uint8_t> output) {
  constexpr std::array kByTaps = {
      &exact::blend_line<0>, &exact::blend_line<1>, &exact::blend_line<2>,
      &exact::blend_line<3>, &exact::blend_line<4>, &exact::blend_line<5>,
      &exact::blend_line<6>, &exact::blend_line<7>, &exact::blend_line<8>};
  const auto blend = kByTaps[rows.size() < kByTaps.size() ? rows.size() : 0];
  for (int channel = 0; channel < output.channels; ++channel) {
    blend(rows, channel * stride, weights, shift, count, output[channel]);
  }
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(filter_exactly);
HWY_EXPORT(blend_exactly);

void ExactRowFilter::prepare(const ExactTaps& taps) {
  constexpr int kFurthestFirstTap = 12;
  constexpr std::uint8_t kNoByte = 0x80;  // In a shuffle, it gives zero.
  const std::size_t padded = round_up(taps.runs.size(), std::size_t{8});
  std::int32_t* starts = starts_.take(padded / 4);
  std::uint8_t* shuffles = shuffles_.take(padded * 4);
  std::int32_t* weights = weights_.take(padded * taps.width);
  std::fill_n(shuffles, padded * 4, kNoByte);
  table_ = {&taps, true, starts, shuffles, weights};
  for (std::size_t x = 0; x < padded && table_.has_quads; ++x) {
    const std::size_t run = std::min(x, taps.runs.size() - 1);
    if (x % 4 == 0) starts[x / 4] = taps.runs[run].first;
    const int offset = taps.runs[run].first - starts[x / 4];
    table_.has_quads = offset <= kFurthestFirstTap;
    shuffles[x * 4] = offset;
    for (int tap = 0; tap < taps.width; ++tap) {
      weights[(x / 8 * taps.width + tap) * 8 + x % 8] = taps.weights_of(run)[tap];
    }
  }
}

void ExactRowFilter::apply(Planes<const std::uint8_t> input, Planes<std::uint8_t> output) const {
  HWY_DYNAMIC_DISPATCH(filter_exactly)(table_, input, output);
}

void blend_rows_exactly(std::span<const std::uint8_t* const> rows, std::ptrdiff_t stride,
                        const std::int32_t* weights, int shift, std::size_t count,
                        Planes<std::uint8_t> output) {
  HWY_DYNAMIC_DISPATCH(blend_exactly)(rows, stride, weights, shift, count, output);
}

}  // namespace feedline
#endif
