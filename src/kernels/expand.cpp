// The look-ups are scalar: NEON has no gather, and x86's is slow on many of the CPUs that have it.
#include "kernels/expand.h"

#include <array>
#include <bit>
#include <cstring>

#include "kernels/simd.h"

#include <hwy/cache_control.h>
#include <hwy/highway.h>

namespace feedline {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <typename Entry, std::size_t kChannels>
void expand_as(std::span<const std::uint8_t> levels, const std::byte* entries, std::byte* output) {
  using Words = hn::CappedTag<std::uint32_t, 4>;
  constexpr std::size_t kPerStore = hn::MaxLanes(Words()) * 4 / sizeof(Entry);
  std::array<std::array<Entry, 256>, kChannels> table;
  std::memcpy(table.data(), entries, sizeof(table));
  std::size_t x = 0;
  if constexpr (kPerStore > 1) {
    constexpr std::size_t kStores = 4 * kChannels;
    const bool is_aligned = reinterpret_cast<std::uintptr_t>(output) % 16 == 0;
    for (; is_aligned && x + kStores * kPerStore <= levels.size(); x += kStores * kPerStore) {
#pragma GCC unroll 12
      for (std::size_t first = 0; first < kStores * kPerStore; first += kPerStore) {
        std::array<Entry, kPerStore> values;
#pragma GCC unroll 16
        for (std::size_t at = first; at < first + kPerStore; ++at) {
          values[at - first] = table[at % kChannels][levels[x + at]];
        }
        hn::Stream(std::bit_cast<hn::Vec<Words>>(values), Words(),
                   reinterpret_cast<std::uint32_t*>(output + (x + first) * sizeof(Entry)));
      }
    }
    hwy::FlushStream();
  }
  for (; x < levels.size(); ++x) {
    std::memcpy(output + x * sizeof(Entry), &table[x % kChannels][levels[x]], sizeof(Entry));
  }
}

template <std::size_t kChannels>
void expand_channels(std::span<const std::uint8_t> levels, std::span<const std::byte> table,
                     std::byte* output) {
  switch (table.size() / (256 * kChannels)) {
    case 1: return expand_as<std::uint8_t, kChannels>(levels, table.data(), output);
    case 2: return expand_as<std::uint16_t, kChannels>(levels, table.data(), output);
    case 4: return expand_as<std::uint32_t, kChannels>(levels, table.data(), output);
    default: return expand_as<std::uint64_t, kChannels>(levels, table.data(), output);
  }
}

}  // namespace

void expand_levels(std::span<const std::uint8_t> levels, int channels,
                   std::span<const std::byte> table, std::byte* output) {
  if (channels == 1) return expand_channels<1>(levels, table, output);
  expand_channels<3>(levels, table, output);
}

}  // namespace feedline
