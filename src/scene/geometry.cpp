#include "scene/geometry.h"

#include <algorithm>
#include <utility>

#include "scene/coordinates.h"

namespace feedline {

int padded_source(int position, int length, PaddingMode mode) {
  if (position >= 0 && position < length) return position;
  if (mode == PaddingMode::kConstant) return kFill;
  if (mode == PaddingMode::kEdge || length == 1) return std::clamp(position, 0, length - 1);
  const int repeated_edge = mode == PaddingMode::kSymmetric ? 1 : 0;
  const int period = 2 * (length - 1 + repeated_edge);
  const int phase = (position % period + period) % period;
  return phase < length ? phase : period - phase - repeated_edge;
}

void Axis::reset(int length) {
  offset_ = 0;
  scaling_ = {length, length, {}};
  set_length(length);
  first_ = 0;
  step_ = 1;
  listed_.clear();
}

void Axis::set_length(int length) {
  length_ = length;
  was_long_ |= length > kLongSide;
}

void Axis::crop(int start, int length, PaddingMode mode) {
  if (!is_padded() && is_inside(start, length, length_)) {
    first_ = at(start);
  } else {
    spare_.resize(length);
    for (int position = 0; position < length; ++position) {
      const int source = padded_source(start + position, length_, mode);
      spare_[position] = source == kFill ? kFill : at(source);
    }
    listed_.swap(spare_);
  }
  set_length(length);
}

void Axis::flip() {
  if (is_padded()) {
    std::reverse(listed_.begin(), listed_.end());
  } else {
    first_ = at(length_ - 1);
    step_ = -step_;
  }
}

void Axis::resize(int length, Filter filter, Margins margins) {
  // The filters are symmetric, so an earlier flip can move behind the resize.
  offset_ = std::min(at(0), at(length_ - 1));
  if (is_flipped()) std::swap(margins.head, margins.tail);
  scaling_ = {length_, length, filter, margins.head, margins.tail};
  set_length(length);
  first_ = is_flipped() ? length - 1 : 0;
}

bool Axis::can_shrink(int factor) const {
  return scaling_.input / factor >= scaling_.output &&
         scaling_.filter.interpolation != Interpolation::kNearest;
}

void Axis::shrink(int factor) {
  const int end = offset_ + scaling_.input;
  scaling_.head = (offset_ % factor + scaling_.head) / factor;
  scaling_.tail = (round_up(end, factor) - end + scaling_.tail) / factor;
  offset_ /= factor;
  scaling_.input = round_up(end, factor) / factor - offset_;
}

AxisJob Axis::job() {
  spare_.resize(length_);
  for (int position = 0; position < length_; ++position) spare_[position] = at(position);
  return {offset_, scaling_, spare_};
}

void Geometry::reset(Size image) {
  rows_.reset(image.height);
  columns_.reset(image.width);
  resized_ = false;
  fill_.reset();
}

bool Geometry::try_crop(Rect window, PaddingMode mode, Color fill) {
  if (!is_inside(window, size()) && mode == PaddingMode::kConstant) {
    if (fill_.value_or(fill) != fill) return false;
    fill_ = fill;
  }
  rows_.crop(window.top, window.height, mode);
  columns_.crop(window.left, window.width, mode);
  return true;
}

bool Geometry::try_resize(Size size, Filter filter, Margins rows, Margins columns) {
  if (size == this->size() && rows == Margins() && columns == Margins()) return true;
  if (resized_ || rows_.is_padded() || columns_.is_padded()) return false;
  // Nearest is the exception to symmetry: it breaks ties towards one side.
  const bool flipped = rows_.is_flipped() || columns_.is_flipped();
  if (flipped && filter.interpolation == Interpolation::kNearest) return false;
  rows_.resize(size.height, filter, rows);
  columns_.resize(size.width, filter, columns);
  resized_ = true;
  return true;
}

void Geometry::flip(bool horizontal, bool vertical) {
  if (horizontal) columns_.flip();
  if (vertical) rows_.flip();
}

void Geometry::shrink_input(RowReader& reader) {
  for (const int factor : {8, 4, 2}) {
    if (rows_.can_shrink(factor) && columns_.can_shrink(factor) && reader.try_shrink(factor)) {
      rows_.shrink(factor);
      columns_.shrink(factor);
      return;
    }
  }
}

void Geometry::render(RowReader& reader, Renderer& renderer) {
  const Color fill = fill_.value_or(Color{});
  if (resized_) {
    renderer.resampler.run(reader, rows_.job(), columns_.job(), fill, renderer.canvas);
  } else {
    renderer.copier.run(reader, rows_.job().picks, columns_.job().picks, fill, renderer.canvas);
  }
}

}  // namespace feedline
