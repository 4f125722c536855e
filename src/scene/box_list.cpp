#include "scene/box_list.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/scratch.h"
#include "core/text.h"
#include "feedline/error.h"
#include "scene/coordinates.h"

namespace feedline {
namespace {

/// Within [0, side]. A point that a warp sent to infinity may be NaN, which becomes 0.
float cut_to(double position, int side) {
  return position > 0 ? static_cast<float>(std::min<double>(position, side)) : 0;
}

Box moved(const Box& box, const Matrix& forward, Size size) {
  const auto place = [&](double x, double y) {
    const Point point = map_point(forward, {x, y});
    const float left = cut_to(point.x, size.width);
    const float top = cut_to(point.y, size.height);
    return Box{left, top, left, top};
  };
  // A box that has left the image is a line on its edge, whose bounds a rotation would give area.
  const bool keeps_axes = forward[1] == 0 && forward[3] == 0 && forward[6] == 0 && forward[7] == 0;
  const bool is_inverted = box.right < box.left || box.bottom < box.top;
  const bool is_line = box.right == box.left || box.bottom == box.top;
  if (is_inverted || (is_line && !keeps_axes)) {
    return place(std::midpoint(box.left, box.right), std::midpoint(box.top, box.bottom));
  }
  Box bounds = place(box.left, box.top);
  for (const Box& corner :
       {place(box.right, box.top), place(box.left, box.bottom), place(box.right, box.bottom)}) {
    bounds = {std::min(bounds.left, corner.left), std::min(bounds.top, corner.top),
              std::max(bounds.right, corner.left), std::max(bounds.bottom, corner.top)};
  }
  return bounds;
}

Box to_corners(Box box, BoxFormat format) {
  if (format == BoxFormat::kCxcywh)
    box = {box.left - box.right / 2, box.top - box.bottom / 2, box.right, box.bottom};
  if (format != BoxFormat::kXyxy)
    box = {box.left, box.top, box.left + box.right, box.top + box.bottom};
  return {std::min(box.left, box.right), std::min(box.top, box.bottom),
          std::max(box.left, box.right), std::max(box.top, box.bottom)};
}

}  // namespace

void BoxList::open(const Value& given, BoxFormat format) {
  const auto* first = reinterpret_cast<const Box*>(given.bytes().data());
  boxes_.assign(first, first + given.shape()[0]);
  for (const Box& box : boxes_) {
    if (std::isfinite(double{box.left} + box.top + box.right + box.bottom)) continue;
    throw DataError(concat("its box ", &box - boxes_.data(), " has a number that is not finite"));
  }
  for (Box& box : boxes_) box = to_corners(box, format);
  rows_.resize(boxes_.size());
  std::iota(rows_.begin(), rows_.end(), 0);
}

void BoxList::clear() {
  boxes_.clear();
  rows_.clear();
}

void BoxList::scale_to(Size image) {
  const auto height = static_cast<float>(image.height);
  const auto width = static_cast<float>(image.width);
  for (Box& box : boxes_)
    box = {box.left * width, box.top * height, box.right * width, box.bottom * height};
}

void BoxList::move(const Matrix& forward, Size size) {
  for (Box& box : boxes_) box = moved(box, forward, size);
}

void BoxList::keep(std::span<const std::uint8_t> flags) {
  if (flags.size() != boxes_.size()) {
    throw DataError(concat("an op gave ", flags.size(), " flags for ", boxes_.size(), " boxes"));
  }
  std::size_t kept = 0;
  for (std::size_t box = 0; box < flags.size(); ++box) {
    if (flags[box] == 0) continue;
    boxes_[kept] = boxes_[box];
    rows_[kept++] = rows_[box];
  }
  boxes_.resize(kept);
  rows_.resize(kept);
}

void BoxList::release_if_large() {
  feedline::release_if_large(boxes_);
  feedline::release_if_large(rows_);
}

}  // namespace feedline
