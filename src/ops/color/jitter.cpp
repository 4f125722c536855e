#include <algorithm>
#include <numeric>

#include "core/text.h"
#include "feedline/ops/color.h"
#include "kernels/color.h"
#include "ops/arguments.h"
#include "ops/color/adjust.h"
#include "ops/draws.h"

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

}  // namespace feedline
