#include <algorithm>
#include <array>
#include <climits>
#include <cstring>

#include "kernels/horizontal.h"

namespace feedline {
namespace {

constexpr int kQuad = HorizontalTable::kQuad;
constexpr int kGroup = HorizontalTable::kGroup;
constexpr int kWindowBytes = 16;
constexpr std::uint8_t kZeroByte = 0x80;  // In a shuffle.

}  // namespace

void HorizontalFilter::prepare(const Taps& taps) {
  table_.outputs = static_cast<int>(taps.runs().size());
  table_.shift = taps.shift();
  table_.gathered = lay_out_gathered(taps);
  if (!table_.gathered) lay_out_dotted(taps);
  table_.starts = starts_.data();
  table_.shuffles = shuffles_.data();
  table_.weights = weights_.data();
}

bool HorizontalFilter::lay_out_gathered(const Taps& taps) {
  constexpr std::array<std::size_t, 4> kPlaceInGroup = {0, 2, 1, 3};
  const std::span<const Taps::Run> runs = taps.runs();
  table_.taps = round_up(taps.width(), 2);
  const std::size_t pairs = table_.taps / 2;
  const std::size_t padded = round_up<std::size_t>(runs.size(), kGroup);
  std::int32_t* starts = starts_.take(padded / kQuad);
  std::uint8_t* shuffles = shuffles_.take(padded * 4);
  std::int16_t* weights = weights_.take(padded * table_.taps);
  std::fill_n(starts, padded / kQuad, 0);
  std::fill_n(shuffles, padded * 4, kZeroByte);
  std::fill_n(weights, padded * table_.taps, 0);

  for (std::size_t first = 0; first < runs.size(); first += kQuad) {
    const std::size_t group = first / kGroup;
    const std::size_t place = kPlaceInGroup.at(first % kGroup / kQuad);
    const std::size_t quad = group * 4 + place;
    const std::size_t lanes = std::min<std::size_t>(kQuad, runs.size() - first);
    int start = INT_MAX;
    for (const Taps::Run& run : runs.subspan(first, lanes)) {
      if (run.count > 0) start = std::min(start, run.first);
    }
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      if (runs[first + lane].count == 0) continue;
      const int offset = runs[first + lane].first - start;
      if (offset + 2 > kWindowBytes) return false;
      starts[quad] = start;
      shuffles[quad * kWindowBytes + lane * 4] = offset;
      shuffles[quad * kWindowBytes + lane * 4 + 2] = offset + 1;
      for (std::size_t pair = 0; pair < pairs; ++pair) {
        std::memcpy(&weights[((group * pairs + pair) * kGroup + place * kQuad + lane) * 2],
                    taps.weights(first + lane) + pair * 2, 2 * sizeof(std::int16_t));
      }
    }
  }
  return true;
}

void HorizontalFilter::lay_out_dotted(const Taps& taps) {
  const std::span<const Taps::Run> runs = taps.runs();
  table_.taps = round_up(taps.width(), kWindowBytes);
  std::int32_t* starts = starts_.take(runs.size());
  std::int16_t* weights = weights_.take(runs.size() * table_.taps);
  std::fill_n(weights, runs.size() * table_.taps, 0);
  for (std::size_t output = 0; output < runs.size(); ++output) {
    starts[output] = runs[output].first;
    std::copy_n(taps.weights(output), runs[output].count, weights + output * table_.taps);
  }
}

}  // namespace feedline
