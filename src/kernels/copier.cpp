#include "kernels/copier.h"

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <utility>

#include "kernels/taps.h"

namespace feedline {
namespace {

/// An image of up to so many pixels is gathered whole and written in one go, since its rows are
/// too short to repay a call each.
constexpr std::size_t kSmallImage = 96 * 96;

/// The first input sample that is picked, and how many lie from there to the last.
std::pair<int, int> picked_range(std::span<const int> picks) {
  int least = INT_MAX;
  int most = kFill;
  for (const int pick : picks) {
    least = std::min(least, pick == kFill ? INT_MAX : pick);
    most = std::max(most, pick);
  }
  return {least, most == kFill ? 0 : most + 1 - least};
}

/// `last` is the first level to copy, and the others lie before it.
void copy_reversed(const std::uint8_t* last, int count, std::uint8_t* to) {
  int done = 0;
  for (std::uint64_t word = 0; done + 8 <= count; done += 8) {
    std::memcpy(&word, last - done - 7, sizeof(word));
    word = __builtin_bswap64(word);
    std::memcpy(to + done, &word, sizeof(word));
  }
  for (; done < count; ++done) to[done] = last[-done];
}

}  // namespace

void Copier::run(RowReader& reader, std::span<const int> rows, std::span<const int> columns,
                 Color fill, Canvas& canvas) {
  const auto [top, height] = picked_range(rows);
  const auto [left, width] = picked_range(columns);
  const bool only_padding = height == 0 || width == 0;
  if (!only_padding) reader.start({top, left, height, width});
  find_stretches(columns);
  order_rows(rows);

  const int channels = reader.channels();
  const bool is_small = rows.size() * columns.size() <= kSmallImage;
  const Planes<std::uint8_t> input = take_row(input_, width, channels);
  const Planes<std::uint8_t> output =
      take_row(output_, columns.size() * (is_small ? rows.size() : 1), channels);
  const bool is_straight = stretches_.size() == 1 && !stretches_[0].reversed;

  int next_input = top;
  for (const int row : order_) {
    const Planes<std::uint8_t> line = {output.data + (is_small ? row * columns.size() : 0),
                                       output.stride, channels};
    if (only_padding || rows[row] == kFill) {
      for (int channel = 0; channel < channels; ++channel) {
        std::memset(line[channel], fill[channel], columns.size());
      }
    } else if (is_straight && !is_small) {
      for (; next_input <= rows[row]; ++next_input) reader.read_row(line);
    } else {
      for (; next_input <= rows[row]; ++next_input) reader.read_row(input);
      copy_row(input, left, fill, line);
    }
    if (!is_small) canvas.write(row, line);
  }
  if (is_small) canvas.write(0, output, static_cast<int>(rows.size()));
  canvas.end();
}

void Copier::order_rows(std::span<const int> rows) {
  order_.resize(rows.size());
  std::iota(order_.begin(), order_.end(), 0);
  if (!std::is_sorted(rows.begin(), rows.end())) {
    // Filled rows need no input, so only the others have to be in order.
    const auto copied =
        std::partition(order_.begin(), order_.end(), [&](int row) { return rows[row] == kFill; });
    std::sort(copied, order_.end(), [&](int a, int b) { return rows[a] < rows[b]; });
  }
}

void Copier::find_stretches(std::span<const int> columns) {
  stretches_.clear();
  const int count = static_cast<int>(columns.size());
  for (int start = 0, end = 1; start < count; start = end++) {
    const int from = columns[start];
    const int step = from == kFill ? 0 : end < count && columns[end] < from ? -1 : 1;
    const auto continues = [&] {
      return columns[end] == from + step * (end - start) && (step == 0 || columns[end] != kFill);
    };
    while (end < count && continues()) ++end;
    stretches_.push_back({start, from, end - start, step < 0});
  }
}

void Copier::copy_row(Planes<std::uint8_t> from, int left, Color fill,
                      Planes<std::uint8_t> to) const {
  for (const Stretch& stretch : stretches_) {
    for (int channel = 0; channel < to.channels; ++channel) {
      std::uint8_t* target = to[channel] + stretch.to;
      if (stretch.from == kFill) {
        std::memset(target, fill[channel], stretch.length);
      } else if (stretch.reversed) {
        copy_reversed(from[channel] + (stretch.from - left), stretch.length, target);
      } else {
        std::memcpy(target, from[channel] + (stretch.from - left), stretch.length);
      }
    }
  }
}

}  // namespace feedline
