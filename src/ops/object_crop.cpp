// The op first cuts out the part of the image that the result shows, so that only this is decoded.
// An upright window is then resized and cut to size in the same pass. A turned one is warped, after
// a resize if it shrinks, since a warp does not antialias.
#include "feedline/ops/object_crop.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include "core/text.h"
#include "ops/arguments.h"
#include "ops/moves.h"

namespace feedline {
namespace {

/// What the result shows.
struct ObjectWindow {
  double x, y;   ///< Its middle, in the image.
  double zoom;   ///< The result's pixels for each of the image's.
  double angle;  ///< In radians.
};

Box within_image(const Box& box, Size image) {
  return {std::max(box.left, 0.0F), std::max(box.top, 0.0F),
          std::min(box.right, static_cast<float>(image.width)),
          std::min(box.bottom, static_cast<float>(image.height))};
}

/// Drops all boxes but one, and returns that, or else the whole image.
Box keep_one_object(Scene& scene, Rng& rng) {
  const Size size = scene.size();
  const std::span<const Box> boxes = scene.boxes();
  const std::span<const Keypoint> points = scene.keypoints();
  const std::size_t per_object = boxes.empty() ? 0 : points.size() / boxes.size();
  std::vector<std::size_t> seen;
  std::vector<std::size_t> posed;
  for (std::size_t at = 0; at < boxes.size(); ++at) {
    const Box box = within_image(boxes[at], size);
    if (box.right <= box.left || box.bottom <= box.top) continue;
    seen.push_back(at);
    const auto is_there = [](const Keypoint& point) { return point.visibility > 0; };
    if (std::ranges::any_of(points.subspan(at * per_object, per_object), is_there)) {
      posed.push_back(at);
    }
  }
  const std::vector<std::size_t>& choices = posed.empty() ? seen : posed;
  const double share = rng.uniform();
  std::vector<std::uint8_t> keep(boxes.size());
  Box box = {0, 0, static_cast<float>(size.width), static_cast<float>(size.height)};
  if (!choices.empty()) {
    const std::size_t chosen = choices[static_cast<std::size_t>(share * choices.size())];
    keep[chosen] = 1;
    box = within_image(boxes[chosen], size);
  }
  scene.keep_boxes(keep);
  return box;
}

/// The part of the image that the filters read. The window's middle lies in the image.
Rect part_seen(const ObjectWindow& window, Size result, Size image) {
  const double cos = std::abs(std::cos(window.angle));
  const double sin = std::abs(std::sin(window.angle));
  const double margin = 3 * std::max(1.0, 1 / window.zoom);
  const auto span = [&](double middle, double length, int side) {
    const double reach = length / 2 / window.zoom + margin;
    return std::array{static_cast<int>(std::max(0.0, std::floor(middle - reach))),
                      static_cast<int>(std::min<double>(side, std::ceil(middle + reach)))};
  };
  const auto [left, right] = span(window.x, cos * result.width + sin * result.height, image.width);
  const auto [top, bottom] = span(window.y, sin * result.width + cos * result.height, image.height);
  return {top, left, bottom - top, right - left};
}

void show_window(Scene& scene, const ObjectWindow& window, Size size,
                 const ObjectCropOptions& options) {
  const Rect part = part_seen(window, size, scene.size());
  const double zoom = window.angle == 0 ? window.zoom : std::min(window.zoom, 1.0);
  const Size resized =
      whole_size("ObjectCrop", std::round(part.height * zoom), std::round(part.width * zoom));
  scene.apply(View{.window = part, .size = resized, .filter = {options.interpolation}});

  const double zoom_x = static_cast<double>(resized.width) / part.width;
  const double zoom_y = static_cast<double>(resized.height) / part.height;
  const double x = (window.x - part.left) * zoom_x;
  const double y = (window.y - part.top) * zoom_y;
  const double half_width = size.width / 2.0;
  const double half_height = size.height / 2.0;
  if (window.angle == 0) {
    const Rect kept = {static_cast<int>(std::lround(y - half_height)),
                       static_cast<int>(std::lround(x - half_width)), size.height, size.width};
    return scene.apply(padded_view(kept, options.fill));
  }
  const double cos = std::cos(window.angle) / window.zoom;
  const double sin = std::sin(window.angle) / window.zoom;
  Matrix to_input = {cos * zoom_x, -sin * zoom_x, x, sin * zoom_y, cos * zoom_y, y, 0, 0, 1};
  to_input[2] -= to_input[0] * half_width + to_input[1] * half_height;
  to_input[5] -= to_input[3] * half_width + to_input[4] * half_height;
  scene.apply(
      Warp{to_input, size, options.interpolation, color_of(options.fill), options.fill.mask});
}

}  // namespace

ObjectCrop::ObjectCrop(Size size, const ObjectCropOptions& options)
    : size_(size), options_(options) {
  check_size("ObjectCrop", size);
  check_within("ObjectCrop", "padding", options.padding, {0.1, 100});
  check_bounds("ObjectCrop", "scale", options.scale, {0.01, 100});
  check_within("ObjectCrop", "shift", options.shift, {0, 1});
  check_bounds("ObjectCrop", "degrees", options.degrees.bounds, {-1e6, 1e6});
  check_within("ObjectCrop", "rotation_p", options.rotation_p, {0, 1});
  check_warp_filter("ObjectCrop", options.interpolation);
  check_fill("ObjectCrop", options.fill);
}

void ObjectCrop::run(Scene& scene, Rng& rng) const {
  const Box box = keep_one_object(scene, rng);
  // The image's pixels for each of the result's, before any random change.
  const double step = options_.padding * std::max((double{box.right} - box.left) / size_.width,
                                                  (double{box.bottom} - box.top) / size_.height);
  const auto shifted = [&](float low, float high, int side, int image_side) {
    const double shift = rng.uniform(-options_.shift, options_.shift) * step * side;
    return std::clamp<double>(std::midpoint<double>(low, high) + shift, 0, image_side);
  };
  const double x = shifted(box.left, box.right, size_.width, scene.size().width);
  const double y = shifted(box.top, box.bottom, size_.height, scene.size().height);
  // The window is at least a pixel long.
  const double zoom =
      std::min<double>(1 / (step * draw(options_.scale, rng)), std::max(size_.height, size_.width));
  const double degrees = rng.chance(options_.rotation_p) ? draw(options_.degrees.bounds, rng) : 0;
  show_window(scene, {x, y, zoom, degrees * (std::numbers::pi / 180)}, size_, options_);
}

std::string ObjectCrop::describe() const {
  return concat("ObjectCrop(", to_text(size_), ", padding=", options_.padding, ", scale=(",
                join(options_.scale), "), shift=", options_.shift, ", degrees=(",
                join(options_.degrees.bounds), "), rotation_p=", options_.rotation_p, ", ",
                describe_filter(options_.interpolation), ", ", describe_fill(options_.fill), ")");
}

}  // namespace feedline
