#include "kernels/exact_resizer.h"

#include <bit>

#include "kernels/vertical.h"

namespace feedline {

void ExactResizer::open(RowReader& inner, const detail::step::Resize& resize, bool is_mirrored) {
  is_mirrored_ = is_mirrored;
  inner_ = &inner;
  resize_ = resize;
}

void ExactResizer::start(Rect region) {
  using detail::step::Resizer;
  const Size input = inner_->size();
  const Box& box = resize_.box;
  const bool narrow = resize_.by == Resizer::kTorch;
  rows_.compute(
      {input.height, box.top, box.bottom, size().height, resize_.interpolation, narrow, false},
      region.top, region.height);
  columns_.compute(
      {input.width, box.left, box.right, size().width, resize_.interpolation, narrow, is_mirrored_},
      region.left, region.width);
  const int input_width = columns_.end - columns_.begin;
  inner_->start({rows_.begin, columns_.begin, rows_.end - rows_.begin, input_width});

  const bool is_down_first = resize_.by == Resizer::kPillowDownFirst;
  filters_before_blending_ = !columns_.is_identity && !is_down_first;
  filters_after_blending_ = !columns_.is_identity && is_down_first;
  if (!columns_.is_identity) across_.prepare(columns_.view());
  unfiltered_ = take_row(unfiltered_memory_, input_width + columns_.width, channels());
  ring_width_ = filters_before_blending_ ? region.width : input_width;
  ring_memory_.release_if_large();
  ring_mask_ = static_cast<int>(std::bit_ceil(static_cast<unsigned>(rows_.width))) - 1;
  ring_ = take_row(ring_memory_, ring_width_, channels() * (ring_mask_ + 1));
  rows_read_ = rows_given_ = 0;
}

void ExactResizer::read_row(Planes<std::uint8_t> row) {
  if (rows_.is_identity) return read_into(row, !columns_.is_identity);
  const int number = rows_given_++;
  const TapRun run = rows_.runs[number];
  for (; rows_read_ < run.first + run.count; ++rows_read_) {
    read_into(ring_row(rows_read_), filters_before_blending_);
  }
  // An odd run gets one more line, of weight zero.
  lines_.resize(round_up(run.count, 2));
  for (int tap = 0; tap < std::ssize(lines_); ++tap) lines_[tap] = ring_row(run.first + tap).data;
  blend_rows(lines_, ring_.stride, rows_.view().weights_of(number), ring_width_,
             filters_after_blending_ ? unfiltered_ : row);
  if (filters_after_blending_) across_.apply(unfiltered_, row);
}

void ExactResizer::read_into(Planes<std::uint8_t> row, bool filters) {
  inner_->read_row(filters ? unfiltered_ : row);
  if (filters) across_.apply(unfiltered_, row);
}

Planes<std::uint8_t> ExactResizer::ring_row(int input_row) const {
  const int count = unfiltered_.channels;
  return {ring_[(input_row & ring_mask_) * count], ring_.stride, count};
}

}  // namespace feedline
