// The four blurs.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "feedline/ops/albumentations/pixels.h"
#include "kernels/blur.h"
#include "kernels/neighbourhood.h"
#include "ops/albumentations/common.h"
#include "ops/arguments.h"
#include "ops/moves.h"

namespace feedline::albumentations {
namespace {

void check_blur_limit(const char* op, std::array<int, 2> limit) {
  check_bounds(op, "blur_limit", {static_cast<double>(limit[0]), static_cast<double>(limit[1])},
               {0, 255});
}

/// How far an odd kernel of at least 3 pixels reaches from its centre.
int draw_radius(std::array<int, 2> limit, Rng& rng) {
  return static_cast<int>(rng.integer(std::max(1, limit[0] / 2), std::max(1, limit[1] / 2)));
}

}  // namespace

Blur::Blur(const BlurOptions& options) : AlbumentationsOp("Blur", options.p), options_(options) {
  check_blur_limit(name(), options.blur_limit);
}

void Blur::change(Scene& scene, Rng& rng) const {
  const int radius = draw_radius(options_.blur_limit, rng);
  // Rounding the running sums, and not each weight, keeps the errors from adding up.
  const auto sum_of = [&](int taps) { return std::lround(32768.0 * taps / (2 * radius + 1)); };
  BlurWeights weights(radius);
  for (int tap = 0; tap < radius; ++tap) weights[tap] = sum_of(tap + 1) - sum_of(tap);
  blur(scene.pixels(), weights, weights);
}

std::string Blur::arguments() const {
  return concat("blur_limit=", pair_text(options_.blur_limit));
}

MedianBlur::MedianBlur(const BlurOptions& options)
    : AlbumentationsOp("MedianBlur", options.p), options_(options) {
  check_blur_limit(name(), options.blur_limit);
}

void MedianBlur::change(Scene& scene, Rng& rng) const {
  take_medians(scene.pixels(), draw_radius(options_.blur_limit, rng));
}

std::string MedianBlur::arguments() const {
  return concat("blur_limit=", pair_text(options_.blur_limit));
}

MotionBlur::MotionBlur(const MotionBlurOptions& options)
    : AlbumentationsOp("MotionBlur", options.p), options_(options) {
  check_blur_limit(name(), options.blur_limit);
  check_bounds(name(), "angle_range", options.angle_range, {0, 360});
  check_bounds(name(), "direction_range", options.direction_range, {-1, 1});
}

void MotionBlur::change(Scene& scene, Rng& rng) const {
  const int radius = draw_radius(options_.blur_limit, rng);
  const double angle = draw(options_.angle_range, rng) * (std::numbers::pi / 180);
  const double direction = draw(options_.direction_range, rng);
  const double most_shift = options_.allow_shifted ? radius / 2.0 : 0;
  const double shift_x = rng.uniform(-most_shift, most_shift);
  const double shift_y = rng.uniform(-most_shift, most_shift);

  // The line is sampled as often as the kernel is wide, and a pixel that it hits counts once.
  const double start = -radius * (1 - std::max(direction, 0.0));
  const double end = radius * (1 + std::min(direction, 0.0));
  const int steps = 2 * radius;
  const auto nearest = [&](double along, double shift) {
    const double place = std::clamp<double>(round_half_even(radius + along + shift), 0, steps);
    return static_cast<int>(place) - radius;
  };
  std::vector<Offset> line;
  for (int step = 0; step <= steps; ++step) {
    const double along = step == steps ? end : start + step * ((end - start) / steps);
    const Offset offset = {nearest(std::sin(angle) * along, shift_y),
                           nearest(std::cos(angle) * along, shift_x)};
    if (line.empty() || line.back() != offset) line.push_back(offset);
  }
  take_means(scene.pixels(), line);
}

std::string MotionBlur::arguments() const {
  return concat("blur_limit=", pair_text(options_.blur_limit),
                ", allow_shifted=", bool_text(options_.allow_shifted),
                ", angle_range=", pair_text(options_.angle_range),
                ", direction_range=", pair_text(options_.direction_range));
}

GaussianBlur::GaussianBlur(const GaussianBlurOptions& options)
    : AlbumentationsOp("GaussianBlur", options.p), options_(options) {
  check_blur_limit(name(), options.blur_limit);
  check_bounds(name(), "sigma_limit", options.sigma_limit, {0, 100});
}

void GaussianBlur::change(Scene& scene, Rng& rng) const {
  const double sigma = draw(options_.sigma_limit, rng);
  const auto side = static_cast<int>(rng.integer(options_.blur_limit[0], options_.blur_limit[1]));
  const int radius = side == 0 ? static_cast<int>(sigma * 3.5) : side / 2;
  if (sigma == 0) return;
  const BlurWeights weights = gaussian_weights(2 * radius + 1, sigma);
  if (!weights.empty()) blur(scene.pixels(), weights, weights);
}

std::string GaussianBlur::arguments() const {
  return concat("blur_limit=", pair_text(options_.blur_limit),
                ", sigma_limit=", pair_text(options_.sigma_limit));
}

}  // namespace feedline::albumentations
