// Both functions keep a result for each place in a stretch of bytes, and sort the places into
// channels at the end.
#include "kernels/color.h"

#include <algorithm>

namespace feedline {
namespace {

/// Calls `visit(place, level)` for each byte. The inner loop's fixed length lets the compiler
/// unroll or vectorise it.
template <std::size_t kStretch, typename Visit>
void visit_stretches(Pixels pixels, const Visit& visit) {
  static_assert(kStretch % 3 == 0);
  const std::uint8_t* at = pixels.data;
  for (std::size_t left = pixels.bytes() / kStretch; left > 0; --left, at += kStretch) {
    for (std::size_t place = 0; place < kStretch; ++place) visit(place, at[place]);
  }
  for (std::size_t place = 0; place < pixels.bytes() % kStretch; ++place) visit(place, at[place]);
}

}  // namespace

std::array<Histogram, 3> count_levels(Pixels pixels) {
  // Neighbours are often equal, and with counters of their own they need not wait for each other.
  constexpr std::size_t kStretch = 6;
  std::array<Histogram, kStretch> counts = {};
  visit_stretches<kStretch>(pixels,
                            [&](std::size_t place, std::uint8_t level) { ++counts[place][level]; });
  std::array<Histogram, 3> histograms = {};
  for (std::size_t place = 0; place < kStretch; ++place) {
    Histogram& histogram = histograms[place % pixels.channels];
    for (std::size_t level = 0; level < 256; ++level) histogram[level] += counts[place][level];
  }
  return histograms;
}

std::array<LevelRange, 3> find_level_ranges(Pixels pixels) {
  constexpr std::size_t kStretch = 48;
  std::array<std::uint8_t, kStretch> least;
  std::array<std::uint8_t, kStretch> most = {};
  least.fill(255);
  visit_stretches<kStretch>(pixels, [&](std::size_t place, std::uint8_t level) {
    least[place] = std::min(least[place], level);
    most[place] = std::max(most[place], level);
  });
  std::array<LevelRange, 3> ranges;
  for (std::size_t place = 0; place < kStretch; ++place) {
    LevelRange& range = ranges[place % pixels.channels];
    range = {std::min(range.least, least[place]), std::max(range.most, most[place])};
  }
  return ranges;
}

}  // namespace feedline
