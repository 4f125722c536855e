#include "kernels/horizontal.h"

#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/horizontal.cpp"
#include <hwy/foreach_target.h>

#include "kernels/fixed_point-inl.h"

HWY_BEFORE_NAMESPACE();
namespace feedline::HWY_NAMESPACE {

using Input = Planes<const std::uint8_t>;
using Output = Planes<std::int16_t>;
constexpr std::ptrdiff_t kGroup = HorizontalTable::kGroup;

#if HWY_TARGET == HWY_SCALAR

void filter_gathered(const HorizontalTable& table, Input input, Output output) {
  const std::ptrdiff_t pairs = table.taps / 2;
  for (int channel = 0; channel < input.channels; ++channel) {
    for (std::ptrdiff_t x = 0; x < table.outputs; ++x) {
      const std::ptrdiff_t group = x / kGroup;
      const std::ptrdiff_t place = (x & 3) | ((x & 4) << 1) | ((x & 8) >> 1);
      const std::ptrdiff_t lane = group * kGroup + place;
      const std::uint8_t* samples =
          input[channel] + table.starts[lane / 4] + table.shuffles[lane * 4] % 16;
      std::int32_t sum = 0;
      for (std::ptrdiff_t tap = 0; tap < table.taps; ++tap) {
        sum += samples[tap] *
               table.weights[((group * pairs + tap / 2) * kGroup + place) * 2 + tap % 2];
      }
      output[channel][x] = to_level(sum, table.shift);
    }
  }
}

std::int32_t dot(const std::uint8_t* samples, const std::int16_t* weights, int taps) {
  std::int32_t sum = 0;
  for (int tap = 0; tap < taps; ++tap) sum += samples[tap] * weights[tap];
  return sum;
}

#else

constexpr std::ptrdiff_t kBlocks = hn::MaxLanes(D32()) / 4;

/// kPairs is 0 if the count is known only at run time. The channels share each load of the table.
template <int kChannels, int kPairs>
void filter_groups(const HorizontalTable table, Input input, Output output) {
  const std::ptrdiff_t pairs = kPairs > 0 ? kPairs : table.taps / 2;
  const V32 half = hn::Set(D32(), 1 << (table.shift - 1));
  for (std::ptrdiff_t group = 0; group * kGroup < table.outputs; ++group) {
    for (std::ptrdiff_t place = 0; place < 2; place += kBlocks) {
      // The quads at `place` and two places on are neighbours in the output.
      const std::ptrdiff_t quad = group * 4 + place;
      const std::int32_t starts[4] = {table.starts[quad], table.starts[quad + kBlocks - 1],
                                      table.starts[quad + 2], table.starts[quad + kBlocks + 1]};
      const V8 left_shuffle = hn::Load(D8(), table.shuffles + quad * 16);
      const V8 right_shuffle = hn::Load(D8(), table.shuffles + (quad + 2) * 16);
      V32 left[kChannels];
      V32 right[kChannels];
#pragma GCC unroll 3
      for (int channel = 0; channel < kChannels; ++channel) left[channel] = right[channel] = half;
#pragma GCC unroll 2
      for (std::ptrdiff_t pair = 0; pair < pairs; ++pair) {
        const std::int16_t* weights = table.weights + ((group * pairs + pair) * 4 + place) * 8;
        const V16 left_weights = hn::Load(D16(), weights);
        const V16 right_weights = hn::Load(D16(), weights + 16);
#pragma GCC unroll 3
        for (int channel = 0; channel < kChannels; ++channel) {
          const std::uint8_t* line = input[channel] + pair * 2;
          const V8 a = hn::TableLookupBytesOr0(load_windows(line, starts), left_shuffle);
          const V8 b = hn::TableLookupBytesOr0(load_windows(line, starts + 2), right_shuffle);
          left[channel] = add_pair_products(left[channel], hn::BitCast(D16(), a), left_weights);
          right[channel] = add_pair_products(right[channel], hn::BitCast(D16(), b), right_weights);
        }
      }
#pragma GCC unroll 3
      for (int channel = 0; channel < kChannels; ++channel) {
        const V16 levels = narrow_sums(left[channel], right[channel], table.shift);
        hn::StoreU(hn::Min(hn::Max(levels, hn::Zero(D16())), hn::Set(D16(), 255)), D16(),
                   output[channel] + group * kGroup + place * 8);
      }
    }
  }
}

void filter_gathered(const HorizontalTable& table, Input input, Output output) {
  if (input.channels == 1) return filter_groups<1, 0>(table, input, output);
  if (table.taps == 2) return filter_groups<3, 1>(table, input, output);
  if (table.taps == 4) return filter_groups<3, 2>(table, input, output);
  filter_groups<3, 0>(table, input, output);
}

HWY_INLINE std::int32_t dot(const std::uint8_t* samples, const std::int16_t* weights, int taps) {
  const hn::Rebind<std::uint8_t, D16> narrow;
  V32 sum = hn::Zero(D32());
  for (std::ptrdiff_t tap = 0; tap < taps; tap += kBlocks * 8) {
    sum = add_pair_products(sum, hn::PromoteTo(D16(), hn::LoadU(narrow, samples + tap)),
                            hn::Load(D16(), weights + tap));
  }
  return hn::GetLane(hn::SumOfLanes(D32(), sum));
}

#endif

void filter_row(const HorizontalTable& table, Input input, Output output) {
  if (table.gathered) return filter_gathered(table, input, output);
  for (int channel = 0; channel < input.channels; ++channel) {
    for (std::ptrdiff_t x = 0; x < table.outputs; ++x) {
      output[channel][x] = to_level(
          dot(input[channel] + table.starts[x], table.weights + x * table.taps, table.taps),
          table.shift);
    }
  }
}

}  // namespace feedline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline {

HWY_EXPORT(filter_row);

void HorizontalFilter::apply(Planes<const std::uint8_t> input, Planes<std::int16_t> output) const {
  HWY_DYNAMIC_DISPATCH(filter_row)(table_, input, output);
}

}  // namespace feedline
#endif
