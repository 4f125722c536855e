#include <cmath>

#include "core/text.h"
#include "feedline/error.h"
#include "feedline/ops/color.h"
#include "kernels/blur.h"
#include "ops/draws.h"

namespace feedline {
namespace {

constexpr int kMaxTaps = 1023;

}  // namespace

GaussianBlur::GaussianBlur(WidthHeight kernel_size, std::array<double, 2> sigma)
    : kernel_size_(kernel_size), sigma_(sigma) {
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

}  // namespace feedline
