// The ops that spoil an image at random places: noise and holes.
#include "kernels/noise.h"

#include <algorithm>
#include <span>
#include <vector>

#include "core/sample_limits.h"
#include "feedline/error.h"
#include "feedline/ops/albumentations/pixels.h"
#include "kernels/patch.h"
#include "ops/albumentations/common.h"
#include "ops/arguments.h"
#include "ops/moves.h"

namespace feedline::albumentations {
namespace {

bool has_holes_in_pixels(const CoarseDropoutOptions& options) {
  return options.hole_height_range[1] >= 1;
}

int draw_hole_side(Bounds range, bool in_pixels, int side, Rng& rng) {
  if (!in_pixels) return static_cast<int>(side * draw(range, rng));
  const auto fitted = [&](double length) { return std::min(static_cast<int>(length), side); };
  return static_cast<int>(rng.integer(fitted(range[0]), fitted(range[1])));
}

Patch draw_filling(Rect hole, const HoleFill& fill, Rng& rng) {
  Patch patch = {.area = hole};
  if (fill.kind == HoleFill::Kind::kRandom) patch.noise_key = rng.bits();
  for (int channel = 0; channel < 3; ++channel) {
    const bool is_drawn = fill.kind == HoleFill::Kind::kRandomUniform;
    patch.value[channel] = is_drawn ? rng.integer(0, 255) : fill.color.levels[channel];
  }
  return patch;
}

/// Shrinks `box` to its pixels that are 0 in `hidden`, and says whether there are any.
bool shrink_to_visible(Box& box, const std::vector<std::uint8_t>& hidden, Size size) {
  const auto whole = [](float place, int side) {
    return static_cast<int>(std::clamp<double>(place, 0, side));
  };
  const int left = whole(box.left, size.width);
  const int right = std::max(left, whole(box.right, size.width));
  Box visible = {static_cast<float>(right), static_cast<float>(size.height), 0, 0};
  for (int row = whole(box.top, size.height); row < whole(box.bottom, size.height); ++row) {
    const std::span line(hidden.data() + std::int64_t{row} * size.width + left, right - left);
    const auto first = std::find(line.begin(), line.end(), 0);
    if (first == line.end()) continue;
    const auto end = std::find(line.rbegin(), line.rend(), 0).base();
    visible = {std::min<float>(visible.left, left + (first - line.begin())),
               std::min<float>(visible.top, row),
               std::max<float>(visible.right, left + (end - line.begin())),
               static_cast<float>(row + 1)};
  }
  box = visible;
  return visible.bottom > 0;
}

void shrink_boxes(Scene& scene, const std::vector<Rect>& holes) {
  const Size size = scene.size();
  std::vector<std::uint8_t> hidden(static_cast<std::size_t>(size.height) * size.width);
  for (const Rect& hole : holes) {
    for (std::int64_t row = hole.top; row < hole.top + hole.height; ++row) {
      std::fill_n(hidden.begin() + row * size.width + hole.left, hole.width, 1);
    }
  }
  std::vector<std::uint8_t> keep;
  for (Box& box : scene.boxes()) keep.push_back(shrink_to_visible(box, hidden, size) ? 1 : 0);
  scene.keep_boxes(keep);
}

}  // namespace

GaussNoise::GaussNoise(const GaussNoiseOptions& options)
    : AlbumentationsOp("GaussNoise", options.p), options_(options) {
  check_bounds(name(), "std_range", options.std_range, {0, 1});
  check_bounds(name(), "mean_range", options.mean_range, {-1, 1});
  check_within(name(), "noise_scale_factor", options.noise_scale_factor, {1 / kLargestScale, 1});
}

void GaussNoise::change(Scene& scene, Rng& rng) const {
  const Size size = scene.size();
  const double scale = options_.noise_scale_factor;
  add_noise(scene.pixels(), {.deviation = static_cast<float>(255 * draw(options_.std_range, rng)),
                             .mean = static_cast<float>(255 * draw(options_.mean_range, rng)),
                             .per_channel = options_.per_channel,
                             .size = whole_size(name(), size.height * scale, size.width * scale),
                             .key = rng.bits()});
}

std::string GaussNoise::arguments() const {
  return concat("std_range=", pair_text(options_.std_range),
                ", mean_range=", pair_text(options_.mean_range),
                ", per_channel=", bool_text(options_.per_channel),
                ", noise_scale_factor=", options_.noise_scale_factor);
}

HoleFill::HoleFill(std::string_view name)
    : kind(name == "random" ? Kind::kRandom : Kind::kRandomUniform) {
  if (name == "random" || name == "random_uniform") return;
  throw ConfigError(concat(
      R"(CoarseDropout: fill must be a level, a colour, "random" or "random_uniform", not ")", name,
      "\""));
}

CoarseDropout::CoarseDropout(const CoarseDropoutOptions& options)
    : AlbumentationsOp("CoarseDropout", options.p), options_(options) {
  const auto [fewest, most] = options.num_holes_range;
  check_bounds(name(), "num_holes_range", {static_cast<double>(fewest), static_cast<double>(most)},
               {1, 1e6});
  check_bounds(name(), "hole_height_range", options.hole_height_range, {0, kMaxSide});
  if (has_holes_in_pixels(options)) {
    check_bounds(name(), "hole_width_range", options.hole_width_range, {0, kMaxSide});
  } else {
    check_bounds(name(), "hole_width_range, a share as hole_height_range is,",
                 options.hole_width_range, {0, 1});
  }
  check_fill(name(), to_fill(options.fill.color));
}

void CoarseDropout::change(Scene& scene, Rng& rng) const {
  const Pixels pixels = scene.pixels();
  const bool in_pixels = has_holes_in_pixels(options_);
  std::vector<Rect> holes(rng.integer(options_.num_holes_range[0], options_.num_holes_range[1]));
  for (Rect& hole : holes) {
    const Size size = {
        draw_hole_side(options_.hole_height_range, in_pixels, pixels.size.height, rng),
        draw_hole_side(options_.hole_width_range, in_pixels, pixels.size.width, rng)};
    hole = draw_place(size, pixels.size, rng);
    if (size.height == 0 || size.width == 0) continue;
    write_patch(reinterpret_cast<std::byte*>(pixels.data), DType::kUInt8, pixels.size,
                pixels.channels, true, draw_filling(hole, options_.fill, rng));
  }
  if (!scene.boxes().empty()) shrink_boxes(scene, holes);
}

std::string CoarseDropout::arguments() const {
  std::string fill = color_text(options_.fill.color);
  if (options_.fill.kind == HoleFill::Kind::kRandom) fill = "\"random\"";
  if (options_.fill.kind == HoleFill::Kind::kRandomUniform) fill = "\"random_uniform\"";
  return concat("num_holes_range=", pair_text(options_.num_holes_range),
                ", hole_height_range=", pair_text(options_.hole_height_range),
                ", hole_width_range=", pair_text(options_.hole_width_range), ", fill=", fill);
}

}  // namespace feedline::albumentations
