#include "scene/objects.h"

#include <algorithm>
#include <array>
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

Box cut_to(const Box& box, Size size) {
  return {cut_to(box.left, size.width), cut_to(box.top, size.height), cut_to(box.right, size.width),
          cut_to(box.bottom, size.height)};
}

float area_of(const Box& box) {
  return (box.right - box.left) * (box.bottom - box.top);
}

bool mirrors(const Matrix& m) {
  const double determinant = m[0] * (m[4] * m[8] - m[5] * m[7]) -
                             m[1] * (m[3] * m[8] - m[5] * m[6]) +
                             m[2] * (m[3] * m[7] - m[4] * m[6]);
  return determinant * m[8] < 0;
}

Keypoint moved(Keypoint point, const Matrix& forward) {
  const Point place = map_point(forward, {point.x, point.y});
  return {static_cast<float>(place.x), static_cast<float>(place.y), point.visibility};
}

Box bounds_of(std::span<const Keypoint> corners) {
  const auto [left, right] = std::ranges::minmax(corners, {}, &Keypoint::x);
  const auto [top, bottom] = std::ranges::minmax(corners, {}, &Keypoint::y);
  return {left.x, top.y, right.x, bottom.y};
}

Box moved(const Box& box, const Matrix& forward) {
  // A box that has left the image is a line on its edge, whose bounds a rotation would give area.
  const bool is_inverted = box.right < box.left || box.bottom < box.top;
  const bool is_line = box.right == box.left || box.bottom == box.top;
  if (is_inverted || (is_line && !keeps_axes(forward))) {
    const Point centre = map_point(
        forward, {std::midpoint(box.left, box.right), std::midpoint(box.top, box.bottom)});
    const auto x = static_cast<float>(centre.x);
    const auto y = static_cast<float>(centre.y);
    return {x, y, x, y};
  }
  std::array<Keypoint, 4> corners = {
      {{box.left, box.top}, {box.right, box.top}, {box.left, box.bottom}, {box.right, box.bottom}}};
  for (Keypoint& corner : corners) corner = moved(corner, forward);
  return bounds_of(corners);
}

void swap_sides(PointList& list) {
  if (list.flip_idx.empty()) {
    list.has_wrong_sides = !list.has_wrong_sides;
    return;
  }
  for (std::size_t at = 0; at < list.points.size(); ++at) {
    const std::size_t point = at % list.per_object;
    const std::size_t twin = at - point + list.flip_idx[point];
    if (at < twin) std::swap(list.points[at], list.points[twin]);
  }
}

const std::vector<Keypoint>& checked_points(const PointList& list) {
  if (!list.has_wrong_sides || list.points.empty()) return list.points;
  throw DataError(concat("an op mirrored its keypoints, and ", kAskForFlipIdx));
}

void move_points(PointList& list, const Matrix& forward, Size size) {
  const auto is_within = [](float position, int side) {
    return position >= 0 && position <= static_cast<float>(side);
  };
  for (Keypoint& point : list.points) {
    if (point.visibility == 0) continue;
    point = moved(point, forward);
    const bool stays = is_within(point.x, size.width) && is_within(point.y, size.height);
    if (!stays && !list.are_corners) point = {};
  }
  if (mirrors(forward)) swap_sides(list);
}

/// Keeps each run of `run` items whose flag is set.
template <typename T>
void keep_runs(std::vector<T>& items, std::span<const std::uint8_t> flags, std::size_t run = 1) {
  std::size_t kept = 0;
  for (std::size_t at = 0; at < items.size(); ++at) {
    if (flags[at / run] != 0) items[kept++] = items[at];
  }
  items.resize(kept);
}

template <typename T>
void append_to(std::vector<T>& items, const std::vector<T>& more) {
  items.insert(items.end(), more.begin(), more.end());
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

void Objects::clear() {
  boxes_.clear();
  visibility_.clear();
  origins_.clear();
  lists_.clear();
}

void Objects::open_boxes(const Value& given, BoxFormat format, Sample* sample) {
  const auto* first = reinterpret_cast<const Box*>(given.bytes().data());
  boxes_.assign(first, first + given.shape()[0]);
  visibility_.assign(boxes_.size(), 1);
  origins_.clear();
  for (Box& box : boxes_) {
    if (!std::isfinite(double{box.left} + box.top + box.right + box.bottom)) {
      throw DataError(concat("its box ", origins_.size(), " has a number that is not finite"));
    }
    box = to_corners(box, format);
    origins_.push_back({sample, static_cast<int>(origins_.size())});
  }
}

void Objects::scale_to(Size image) {
  const auto height = static_cast<float>(image.height);
  const auto width = static_cast<float>(image.width);
  for (Box& box : boxes_)
    box = {box.left * width, box.top * height, box.right * width, box.bottom * height};
  for (PointList& list : lists_) {
    for (Keypoint& point : list.points)
      point = {point.x * width, point.y * height, point.visibility};
  }
}

void Objects::move(const Matrix& forward, Size size) {
  for (Box& box : boxes_) box = moved(box, forward);
  for (PointList& list : lists_) {
    move_points(list, forward, size);
    if (list.are_corners && list.is_tied && !keeps_axes(forward)) tighten_boxes(list);
  }
  for (std::size_t at = 0; at < boxes_.size(); ++at) {
    const float whole = area_of(boxes_[at]);
    boxes_[at] = cut_to(boxes_[at], size);
    visibility_[at] = whole > 0 ? visibility_[at] * area_of(boxes_[at]) / whole : 0;
  }
}

/// A box grows with each rotation, and its oriented box tells how far the object really reaches.
void Objects::tighten_boxes(const PointList& corners) {
  for (std::size_t at = 0; at < boxes_.size(); ++at) {
    const Box bounds = bounds_of(std::span(corners.points).subspan(4 * at, 4));
    const auto x = [&](float at_x) { return std::max(bounds.left, std::min(at_x, bounds.right)); };
    const auto y = [&](float at_y) { return std::max(bounds.top, std::min(at_y, bounds.bottom)); };
    Box& box = boxes_[at];
    box = {x(box.left), y(box.top), x(box.right), y(box.bottom)};
  }
}

void Objects::keep(std::span<const std::uint8_t> flags) {
  if (flags.size() != boxes_.size()) {
    throw DataError(concat("an op gave ", flags.size(), " flags for ", boxes_.size(), " boxes"));
  }
  keep_runs(boxes_, flags);
  keep_runs(visibility_, flags);
  keep_runs(origins_, flags);
  for (PointList& list : lists_) {
    if (list.is_tied) keep_runs(list.points, flags, list.per_object);
  }
}

void Objects::append(const Objects& other) {
  append_to(boxes_, other.boxes_);
  append_to(visibility_, other.visibility_);
  append_to(origins_, other.origins_);
  for (std::size_t list = 0; list < lists_.size(); ++list) {
    checked_points(lists_[list]);
    lists_[list].has_wrong_sides = false;
    append_to(lists_[list].points, checked_points(other.lists_[list]));
  }
}

void Objects::hide_keypoints(std::span<const std::uint8_t> covered, Size image) {
  const auto pixel = [](float position, int side) {
    return static_cast<std::size_t>(cut_to(position, side - 1));
  };
  for (PointList& list : lists_) {
    for (Keypoint& point : list.points) {
      const std::size_t at =
          pixel(point.y, image.height) * image.width + pixel(point.x, image.width);
      if (covered[at] != 0) point.visibility = std::min(point.visibility, 1.0F);
    }
  }
}

std::span<const Keypoint> Objects::points(std::size_t position) const {
  return checked_points(*std::ranges::find(lists_, position, &PointList::position));
}

std::span<Keypoint> Objects::keypoints() {
  const auto found = std::ranges::find(lists_, false, &PointList::are_corners);
  return found != lists_.end() ? found->points : std::span<Keypoint>();
}

void Objects::release_if_large() {
  feedline::release_if_large(boxes_);
  feedline::release_if_large(visibility_);
  feedline::release_if_large(origins_);
}

}  // namespace feedline
