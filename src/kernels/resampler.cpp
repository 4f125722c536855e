#include "kernels/resampler.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "kernels/vertical.h"

namespace feedline {

void Resampler::run(RowReader& reader, const AxisJob& rows, const AxisJob& columns, Color fill,
                    Canvas& canvas) {
  row_taps_.compute(rows.scaling, rows.picks);
  column_taps_.compute(columns.scaling, columns.picks);
  prepare(reader.channels());
  const Rect region = {rows.offset + row_taps_.begin(), columns.offset + column_taps_.begin(),
                       row_taps_.end() - row_taps_.begin(),
                       column_taps_.end() - column_taps_.begin()};
  const bool only_padding = region.height == 0 || region.width == 0;
  if (!only_padding) reader.start(region);

  for (const int row : order_) {
    const Taps::Run run = row_taps_.runs()[row];
    const bool is_padding = only_padding || run.count == 0;
    if (!is_padding) {
      while (rows_read_ < run.first + run.count) filter_next_row(reader, rows_read_ >= run.first);
      blend_row(row);
    }
    for (int channel = 0; channel < output_.channels; ++channel) {
      if (is_padding) std::fill_n(output_[channel], columns.picks.size(), fill[channel]);
      for (const int column : filled_columns_) output_[channel][column] = fill[channel];
    }
    canvas.write(row, output_);
  }
  canvas.end();
  ring_.release_if_large();
}

void Resampler::prepare(int channels) {
  horizontal_.prepare(column_taps_.view());
  const std::span<const Taps::Run> columns = column_taps_.runs();
  filled_columns_.clear();
  for (int column = 0; column < std::ssize(columns); ++column) {
    if (columns[column].count == 0) filled_columns_.push_back(column);
  }

  const std::span<const Taps::Run> rows = row_taps_.runs();
  const auto sooner = [&](int a, int b) {
    return std::pair(rows[a].first, rows[a].count) < std::pair(rows[b].first, rows[b].count);
  };
  order_.resize(rows.size());
  std::iota(order_.begin(), order_.end(), 0);
  if (!std::is_sorted(order_.begin(), order_.end(), sooner)) {
    std::sort(order_.begin(), order_.end(), sooner);
  }

  input_ = take_row(input_memory_, column_taps_.end() - column_taps_.begin() + column_taps_.width(),
                    channels);
  const std::size_t stride = round_up<std::size_t>(columns.size(), HorizontalTable::kStep);
  ring_stride_ = round_up(stride * channels, kLineSlack);
  output_ = {output_memory_.take(ring_stride_), static_cast<std::ptrdiff_t>(stride), channels};
  ring_mask_ = std::bit_ceil(static_cast<std::size_t>(row_taps_.width())) - 1;
  ring_.take((ring_mask_ + 1) * ring_stride_);
  rows_read_ = 0;
}

void Resampler::filter_next_row(RowReader& reader, bool needed) {
  reader.read_row(input_);
  if (needed) horizontal_.apply(input_, {ring_row(rows_read_), output_.stride, output_.channels});
  ++rows_read_;
}

void Resampler::blend_row(int row) {
  const Taps::Run run = row_taps_.runs()[row];
  // An odd run gets one more line, of weight zero.
  lines_.resize(round_up(run.count, 2));
  for (int tap = 0; tap < std::ssize(lines_); ++tap) lines_[tap] = ring_row(run.first + tap);
  // The channels lie end to end in both, so they are blended as one line.
  blend_rows(lines_, 0, row_taps_.view().weights_of(row), ring_stride_, {output_.data, 0, 1});
}

std::uint8_t* Resampler::ring_row(int input_row) {
  return ring_.data() + (input_row & ring_mask_) * ring_stride_;
}

}  // namespace feedline
