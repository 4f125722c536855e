#include "feedline/ops/color.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/text.h"
#include "feedline/error.h"
#include "kernels/blur.h"
#include "kernels/box_blur.h"
#include "kernels/color.h"
#include "ops/arguments.h"
#include "ops/color/adjust.h"
#include "ops/moves.h"

namespace feedline {
namespace {

Bounds factors(const Jitter& jitter) {
  return jitter.bounds.value_or(Bounds{std::max(0.0, 1 - jitter.spread), 1 + jitter.spread});
}

Bounds turns(const Jitter& jitter) {
  return jitter.bounds.value_or(Bounds{-jitter.spread, jitter.spread});
}

std::string to_text(const Jitter& jitter) {
  return jitter.bounds ? concat("(", join(*jitter.bounds), ")") : concat(jitter.spread);
}

std::string to_text(const ColorJitterOptions& options) {
  return concat("brightness=", to_text(options.brightness),
                ", contrast=", to_text(options.contrast),
                ", saturation=", to_text(options.saturation), ", hue=", to_text(options.hue));
}

void check(const char* op, const char* name, const Jitter& jitter, Bounds allowed) {
  if (jitter.bounds) return check_bounds(op, name, *jitter.bounds, allowed);
  check_within(op, name, jitter.spread, {0, allowed[1]});
}

void check(const char* op, const ColorJitterOptions& options) {
  check(op, "brightness", options.brightness, {0, kMaxFactor});
  check(op, "contrast", options.contrast, {0, kMaxFactor});
  check(op, "saturation", options.saturation, {0, kMaxFactor});
  check(op, "hue, in turns of the colour wheel,", options.hue, {-0.5, 0.5});
}

ColorJitterOptions as_jitter(const RandomPhotometricDistortOptions& options) {
  const auto between = [](Bounds bounds) { return Jitter(bounds[0], bounds[1]); };
  return {between(options.brightness), between(options.contrast), between(options.saturation),
          between(options.hue)};
}

template <std::size_t kCount>
std::array<int, kCount> draw_order(Rng& rng) {
  std::array<int, kCount> order = {};
  std::iota(order.begin(), order.end(), 0);
  for (int last = kCount - 1; last > 0; --last) std::swap(order[last], order[rng.integer(0, last)]);
  return order;
}

}  // namespace

ColorJitter::ColorJitter(const ColorJitterOptions& options) : options_(options) {
  check("ColorJitter", options);
}

void ColorJitter::run(Scene& scene, Rng& rng) const {
  constexpr std::array kChanges = {adjust_brightness, adjust_contrast, adjust_saturation,
                                   adjust_hue};
  const std::array bounds = {factors(options_.brightness), factors(options_.contrast),
                             factors(options_.saturation), turns(options_.hue)};
  for (const int which : draw_order<kChanges.size()>(rng)) {
    kChanges[which](scene, draw(bounds[which], rng));
  }
}

std::string ColorJitter::describe() const {
  return concat("ColorJitter(", to_text(options_), ")");
}

HsvGain::HsvGain(const HsvGainOptions& options) : options_(options) {
  check_within("HsvGain", "hue, in turns of the colour wheel,", options.hue, {0, 0.5});
  check_within("HsvGain", "saturation", options.saturation, {0, 1});
  check_within("HsvGain", "value", options.value, {0, 1});
}

void HsvGain::run(Scene& scene, Rng& rng) const {
  const double turn = rng.uniform(-options_.hue, options_.hue);
  const double saturation = 1 + rng.uniform(-options_.saturation, options_.saturation);
  const double value = 1 + rng.uniform(-options_.value, options_.value);
  if (scene.channels() == 1) return scale_levels(scene.pixels(), 0, value);
  gain_hsv(scene.pixels(), turn, saturation, value);
}

std::string HsvGain::describe() const {
  return concat("HsvGain(hue=", options_.hue, ", saturation=", options_.saturation,
                ", value=", options_.value, ")");
}

RandomPhotometricDistort::RandomPhotometricDistort(const RandomPhotometricDistortOptions& options)
    : options_(options) {
  check("RandomPhotometricDistort", as_jitter(options));
  check_probability("RandomPhotometricDistort", options.p);
}

void RandomPhotometricDistort::run(Scene& scene, Rng& rng) const {
  const auto perhaps = [&](void (*change)(Scene&, double), Bounds bounds) {
    if (rng.chance(options_.p)) change(scene, draw(bounds, rng));
  };
  const bool contrast_first = rng.chance(0.5);
  perhaps(adjust_brightness, options_.brightness);
  if (contrast_first) perhaps(adjust_contrast, options_.contrast);
  perhaps(adjust_saturation, options_.saturation);
  perhaps(adjust_hue, options_.hue);
  if (!contrast_first) perhaps(adjust_contrast, options_.contrast);
  if (scene.channels() == 3 && rng.chance(options_.p)) {
    const std::array<int, 3> order = draw_order<3>(rng);
    if (!std::is_sorted(order.begin(), order.end())) permute_channels(scene.pixels(), order);
  }
}

std::string RandomPhotometricDistort::describe() const {
  return concat("RandomPhotometricDistort(", to_text(as_jitter(options_)), ", p=", options_.p, ")");
}

GaussianBlur::GaussianBlur(WidthHeight kernel_size, std::array<double, 2> sigma)
    : kernel_size_(kernel_size), sigma_(sigma) {
  constexpr int kMaxTaps = 1023;
  for (const int taps : {kernel_size.width, kernel_size.height}) {
    if (taps < 1 || taps > kMaxTaps || taps % 2 == 0) {
      throw ConfigError(
          concat("GaussianBlur: kernel_size must be odd, from 1 to ", kMaxTaps, ", not ", taps));
    }
  }
  const auto [low, high] = sigma;
  if (low > 0 && low <= high && std::isfinite(high)) return;
  throw ConfigError(
      concat("GaussianBlur: sigma must be a positive number, or (low, high) in that order, not (",
             join(sigma), ")"));
}

void GaussianBlur::run(Scene& scene, Rng& rng) const {
  const double sigma = draw(sigma_, rng);
  const BlurWeights across = gaussian_weights(kernel_size_.width, sigma);
  const BlurWeights down = gaussian_weights(kernel_size_.height, sigma);
  if (!across.empty() || !down.empty()) blur(scene.pixels(), across, down);
}

std::string GaussianBlur::describe() const {
  return concat("GaussianBlur((", kernel_size_.width, ", ", kernel_size_.height, "), sigma=(",
                join(sigma_), "))");
}

PillowGaussianBlur::PillowGaussianBlur(const PillowGaussianBlurOptions& options)
    : options_(options) {
  check_bounds("PillowGaussianBlur", "radius", options.radius, {0, kMaxBlurRadius});
  check_probability("PillowGaussianBlur", options.p);
}

void PillowGaussianBlur::run(Scene& scene, Rng& rng) const {
  if (!rng.chance(options_.p)) return;
  const auto radius = static_cast<float>(draw(options_.radius, rng));
  blur_as_pillow(scene, radius, radius);
}

std::string PillowGaussianBlur::describe() const {
  return concat("PillowGaussianBlur(radius=(", join(options_.radius), "), p=", options_.p, ")");
}

Grayscale::Grayscale(int num_output_channels) : channels_(num_output_channels) {
  if (channels_ != 1 && channels_ != 3) {
    throw ConfigError(concat("Grayscale: num_output_channels must be 1 or 3, not ", channels_));
  }
}

void Grayscale::run(Scene& scene, Rng& /*rng*/) const {
  to_grayscale(scene, channels_);
}

std::string Grayscale::describe() const {
  return concat("Grayscale(num_output_channels=", channels_, ")");
}

detail::OccasionalColorOp::OccasionalColorOp(const char* name, std::optional<double> argument,
                                             double p)
    : name_(name), argument_(argument), p_(p) {
  check_probability(name, p);
}

void detail::OccasionalColorOp::run(Scene& scene, Rng& rng) const {
  if (rng.chance(p_)) change(scene);
}

std::string detail::OccasionalColorOp::describe() const {
  return concat(name_, "(", argument_ ? concat(*argument_, ", ") : "", "p=", p_, ")");
}

void RandomGrayscale::change(Scene& scene) const {
  to_grayscale(scene, scene.channels());
}

void RandomInvert::change(Scene& scene) const {
  invert(scene);
}

RandomSolarize::RandomSolarize(double threshold, double p)
    : OccasionalColorOp("RandomSolarize", threshold, p), threshold_(threshold) {
  check_within("RandomSolarize", "threshold", threshold, {0, 256});
  // A fraction is meant for images of floats. Here it would invert all but black, unnoticed.
  if (threshold > 0 && threshold < 1) {
    throw ConfigError(concat("RandomSolarize: threshold is on the scale of 0 to 255: pass ",
                             255 * threshold, ", not ", threshold));
  }
}

void RandomSolarize::change(Scene& scene) const {
  solarize(scene, threshold_);
}

RandomPosterize::RandomPosterize(int bits, double p)
    : OccasionalColorOp("RandomPosterize", bits, p), bits_(bits) {
  check_within("RandomPosterize", "bits", bits, {0, 8});
}

void RandomPosterize::change(Scene& scene) const {
  posterize(scene, bits_);
}

void RandomEqualize::change(Scene& scene) const {
  equalize(scene);
}

void RandomAutocontrast::change(Scene& scene) const {
  autocontrast(scene);
}

RandomAdjustSharpness::RandomAdjustSharpness(double sharpness_factor, double p)
    : OccasionalColorOp("RandomAdjustSharpness", sharpness_factor, p), factor_(sharpness_factor) {
  check_within("RandomAdjustSharpness", "sharpness_factor", factor_, {0, kMaxFactor});
}

void RandomAdjustSharpness::change(Scene& scene) const {
  adjust_sharpness(scene, factor_);
}

}  // namespace feedline
