// The colour ops that draw no amount.
#include "core/text.h"
#include "feedline/error.h"
#include "feedline/ops/color.h"
#include "ops/arguments.h"
#include "ops/color/adjust.h"

namespace feedline {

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
