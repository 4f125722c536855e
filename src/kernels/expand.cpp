// The look-ups are scalar: NEON has no gather, and x86's is slow on many of the CPUs that have it.
#include "kernels/expand.h"

#include <array>
#include <cstring>

#include "kernels/simd.h"

#include <hwy/cache_control.h>
#include <hwy/highway.h>

namespace feedline {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <typename Entry>
void expand_as(std::span<const std::uint8_t> levels, const std::byte* entries, std::byte* output) {
  using Words = hn::CappedTag<std::uint32_t, 4>;
  constexpr std::size_t kPerStore = hn::MaxLanes(Words()) * 4 / sizeof(Entry);
  std::array<Entry, 256> table;
  std::memcpy(table.data(), entries, sizeof(table));
  std::size_t x = 0;
  if constexpr (kPerStore > 1) {
    if (reinterpret_cast<std::uintptr_t>(output) % 16 == 0) {
      for (; x + kPerStore <= levels.size(); x += kPerStore) {
        alignas(16) std::array<Entry, kPerStore> values;
#pragma GCC unroll 16
        for (std::size_t lane = 0; lane < kPerStore; ++lane) values[lane] = table[levels[x + lane]];
        auto words = hn::Zero(Words());
        hwy::CopySameSize(&values, &words);
        hn::Stream(words, Words(), reinterpret_cast<std::uint32_t*>(output + x * sizeof(Entry)));
      }
      hwy::FlushStream();
    }
  }
  for (; x < levels.size(); ++x) {
    std::memcpy(output + x * sizeof(Entry), &table[levels[x]], sizeof(Entry));
  }
}

}  // namespace

void expand_levels(std::span<const std::uint8_t> levels, std::span<const std::byte> table,
                   std::byte* output) {
  switch (table.size() / 256) {
    case 1: return expand_as<std::uint8_t>(levels, table.data(), output);
    case 2: return expand_as<std::uint16_t>(levels, table.data(), output);
    case 4: return expand_as<std::uint32_t>(levels, table.data(), output);
    default: return expand_as<std::uint64_t>(levels, table.data(), output);
  }
}

}  // namespace feedline
