// Outputs of padding have weights of zero, and gather any bytes. Those past the last may have any.
#include <algorithm>
#include <array>
#include <climits>
#include <cstring>

#include "kernels/horizontal.h"

namespace feedline {
namespace {

constexpr std::size_t kQuad = HorizontalTable::kQuad;
constexpr std::size_t kGroup = HorizontalTable::kGroup;
constexpr int kWindowBytes = HorizontalTable::kWindowBytes;
constexpr int kWordBytes = 4;

}  // namespace

void HorizontalFilter::prepare(const FilterTaps& taps) {
  using enum HorizontalTable::Form;
  table_.taps = taps;
  table_.pairs = (taps.width + 1) / 2;
  padded_outputs_ = round_up<std::size_t>(taps.runs.size(), HorizontalTable::kStep);
  const int up_to_two_pairs = table_.pairs == 1 ? 2 : 4;
  if (place_windows(kWordBytes, up_to_two_pairs) && place_groups()) {
    table_.form = kNear;
  } else if (place_windows(1, up_to_two_pairs)) {
    table_.form = kMiddle;
  } else {
    table_.form = place_windows(1, 2) ? kFar : kDotted;
  }
  if (table_.form == kDotted) return lay_out_slices();
  lay_out_pairs();
}

bool HorizontalFilter::place_windows(int alignment, int taps_per_window) {
  constexpr std::uint8_t kZeroByte = 0x80;  // In a shuffle.
  const std::span<const TapRun> runs = table_.taps.runs;
  std::int32_t* starts = starts_.take(padded_outputs_ / kQuad);
  std::uint8_t* shuffles = shuffles_.take(padded_outputs_ * 4);
  table_.starts = starts;
  table_.shuffles = shuffles;

  int start = 0;  // A quad that reads nothing keeps that of the one before.
  for (std::size_t first = 0; first < padded_outputs_; first += kQuad) {
    std::array<int, kQuad> firsts = {};
    int least = INT_MAX;
    for (std::size_t lane = 0; lane < kQuad; ++lane) {
      const bool reads = first + lane < runs.size() && runs[first + lane].count > 0;
      firsts[lane] = reads ? runs[first + lane].first : INT_MAX;
      least = std::min(least, firsts[lane]);
    }
    if (least != INT_MAX) start = least & -alignment;
    *starts++ = start;
    for (const int sample : firsts) {
      const int offset = sample == INT_MAX ? 0 : sample - start;
      if (offset + taps_per_window > kWindowBytes) return false;
      *shuffles++ = offset;
      *shuffles++ = kZeroByte;
      *shuffles++ = offset + 1;
      *shuffles++ = kZeroByte;
    }
  }
  return true;
}

bool HorizontalFilter::place_groups() {
  constexpr std::size_t kQuads = kGroup / kQuad;
  std::int32_t* group_starts = group_starts_.take(padded_outputs_ / kGroup);
  std::int32_t* words = words_.take(padded_outputs_);
  table_.group_starts = group_starts;
  table_.words = words;
  for (std::size_t group = 0; group < padded_outputs_ / kGroup; ++group) {
    const std::span<const std::int32_t> starts(table_.starts + group * kQuads, kQuads);
    group_starts[group] = *std::min_element(starts.begin(), starts.end());
    for (const int start : starts) {
      const int offset = start - group_starts[group];
      if (offset > (static_cast<int>(kQuads) - 1) * kWindowBytes) return false;
      for (int word = 0; word < kWindowBytes / kWordBytes; ++word) {
        *words++ = offset / kWordBytes + word;
      }
    }
  }
  return true;
}

void HorizontalFilter::lay_out_pairs() {
  const FilterTaps taps = table_.taps;
  const std::size_t pairs = table_.pairs;
  const std::size_t halves = taps.weights.high == nullptr ? 1 : 2;
  const std::size_t count = padded_outputs_ * pairs * halves * 2;
  std::int16_t* weights = weights_.take(count);
  table_.weights = weights;
  std::fill_n(weights, count, 0);
  for (std::size_t half = 0; half < halves; ++half) {
    for (std::size_t pair = 0; pair < pairs; ++pair) {
      const std::int16_t* from = (half == 0 ? taps.weights.low : taps.weights.high) + pair * 2;
      for (std::size_t x = 0; x < taps.runs.size(); ++x) {
        std::memcpy(
            &weights[(((x / kGroup * pairs + pair) * halves + half) * kGroup + x % kGroup) * 2],
            from + x * taps.stride, 2 * sizeof(std::int16_t));
      }
    }
  }
}

void HorizontalFilter::lay_out_slices() {
  constexpr std::size_t kSlice = HorizontalTable::kSlice;
  static_assert(FilterTaps::kPadding % kSlice == 0);
  const FilterTaps taps = table_.taps;
  std::int32_t* starts = starts_.take(padded_outputs_);
  table_.starts = starts;
  for (std::size_t x = 0; x < padded_outputs_; ++x) {
    starts[x] = x < taps.runs.size() ? taps.runs[x].first : 0;
  }

  // A few outputs can have very many slices, so each slice is padded only to stay aligned.
  const std::size_t stride = round_up(taps.runs.size(), kGroup / kQuad) * kSlice;
  const std::size_t slices = round_up<std::size_t>(taps.width, kSlice) / kSlice;
  std::int16_t* weights = weights_.take(2 * slices * stride + HorizontalTable::kStep * kSlice);
  table_.weights = weights;
  table_.slice_stride = stride;
  for (std::size_t slice = 0; slice < slices; ++slice) {
    for (const std::int16_t* half : {taps.weights.low, taps.weights.high}) {
      if (half == nullptr) continue;
      for (std::size_t x = 0; x < taps.runs.size(); ++x) {
        std::copy_n(half + x * taps.stride + slice * kSlice, kSlice, weights + x * kSlice);
      }
      weights += stride;
    }
  }
}

}  // namespace feedline
