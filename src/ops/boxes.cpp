#include "feedline/ops/boxes.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/text.h"
#include "feedline/error.h"
#include "ops/arguments.h"

namespace feedline {
namespace {

/// torchvision draws overlaps for ever, which hangs if none can be met and none means "no crop".
constexpr int kRounds = 100;
constexpr int kMostTrials = 10'000;

bool holds_centre(Rect window, const Box& box) {
  const float x = (box.left + box.right) / 2;
  const float y = (box.top + box.bottom) / 2;
  return window.left < x && x < window.left + window.width && window.top < y &&
         y < window.top + window.height;
}

/// Intersection over union, for a box whose centre the window holds.
double overlap(Rect window, const Box& box) {
  const auto shared = [](double start, double length, double low, double high) {
    return std::min(start + length, high) - std::max(start, low);
  };
  const double both = shared(window.left, window.width, box.left, box.right) *
                      shared(window.top, window.height, box.top, box.bottom);
  const double box_area = static_cast<double>(box.right - box.left) * (box.bottom - box.top);
  return both / (box_area + static_cast<double>(window.width) * window.height - both);
}

}  // namespace

RandomIoUCrop::RandomIoUCrop(RandomIoUCropOptions options) : options_(std::move(options)) {
  check_bounds("RandomIoUCrop", "(min_scale, max_scale)", {options_.min_scale, options_.max_scale},
               {0, 1});
  check_bounds("RandomIoUCrop", "(min_aspect_ratio, max_aspect_ratio)",
               {options_.min_aspect_ratio, options_.max_aspect_ratio}, {0, kUnbounded});
  if (options_.sampler_options.empty()) {
    throw ConfigError("RandomIoUCrop: sampler_options must not be empty");
  }
  for (const double least : options_.sampler_options) {
    check_within("RandomIoUCrop", "sampler_options", least, {0, kUnbounded});
  }
  check_within("RandomIoUCrop", "trials", options_.trials, {1, kMostTrials});
}

void RandomIoUCrop::run(Scene& scene, Rng& rng) const {
  const Size size = scene.size();
  const std::span<Box> boxes = scene.boxes();
  const std::optional<Rect> window = find_window(size, boxes, rng);
  if (!window) return;
  for (Box& box : boxes) {
    if (!holds_centre(*window, box)) box = {};
  }
  scene.apply(View::crop(*window));
}

std::optional<Rect> RandomIoUCrop::find_window(Size input, std::span<const Box> boxes,
                                               Rng& rng) const {
  if (boxes.empty()) return {};
  const std::vector<double>& overlaps = options_.sampler_options;
  for (int round = 0; round < kRounds; ++round) {
    const double least = overlaps[rng.integer(0, std::ssize(overlaps) - 1)];
    if (least >= 1) break;
    for (int trial = 0; trial < options_.trials; ++trial) {
      const std::optional<Rect> window = draw_window(input, rng);
      const auto suffices = [&](const Box& box) {
        return holds_centre(*window, box) && overlap(*window, box) >= least;
      };
      if (window && std::any_of(boxes.begin(), boxes.end(), suffices)) return window;
    }
  }
  return {};
}

std::optional<Rect> RandomIoUCrop::draw_window(Size input, Rng& rng) const {
  Rect window;
  window.width =
      static_cast<int>(input.width * rng.uniform(options_.min_scale, options_.max_scale));
  window.height =
      static_cast<int>(input.height * rng.uniform(options_.min_scale, options_.max_scale));
  if (window.width == 0 || window.height == 0) return {};
  const double ratio = static_cast<double>(window.width) / window.height;
  if (ratio < options_.min_aspect_ratio || ratio > options_.max_aspect_ratio) return {};
  window.left = static_cast<int>((input.width - window.width) * rng.uniform());
  window.top = static_cast<int>((input.height - window.height) * rng.uniform());
  return window;
}

std::string RandomIoUCrop::describe() const {
  return concat("RandomIoUCrop(min_scale=", options_.min_scale, ", max_scale=", options_.max_scale,
                ", min_aspect_ratio=", options_.min_aspect_ratio,
                ", max_aspect_ratio=", options_.max_aspect_ratio, ", sampler_options=[",
                join(options_.sampler_options), "], trials=", options_.trials, ")");
}

SanitizeBoundingBoxes::SanitizeBoundingBoxes(const SanitizeBoundingBoxesOptions& options)
    : options_(options) {
  check_within("SanitizeBoundingBoxes", "min_size", options.min_size, {1, kUnbounded});
  check_within("SanitizeBoundingBoxes", "min_area", options.min_area, {1, kUnbounded});
  check_within("SanitizeBoundingBoxes", "min_visibility", options.min_visibility, {0, 1});
}

void SanitizeBoundingBoxes::run(Scene& scene, Rng& /*rng*/) const {
  const Size size = scene.size();
  const std::span<const Box> boxes = scene.boxes();
  const std::span<const float> visibility = scene.box_visibility();
  std::vector<std::uint8_t> keep;
  keep.reserve(boxes.size());
  for (const Box& box : boxes) {
    const float width = box.right - box.left;
    const float height = box.bottom - box.top;
    const bool large = width >= options_.min_size && height >= options_.min_size &&
                       width * height >= options_.min_area;
    const bool inside =
        box.left >= 0 && box.top >= 0 && box.right <= size.width && box.bottom <= size.height;
    const bool seen =
        keep.size() >= visibility.size() || visibility[keep.size()] >= options_.min_visibility;
    keep.push_back(large && inside && seen);
  }
  scene.keep_boxes(keep);
}

std::string SanitizeBoundingBoxes::describe() const {
  return concat(
      "SanitizeBoundingBoxes(min_size=", options_.min_size, ", min_area=", options_.min_area,
      options_.min_visibility > 0 ? concat(", min_visibility=", options_.min_visibility) : "", ")");
}

}  // namespace feedline
