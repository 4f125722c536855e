// The changes of colour. Tables are worked out in the precision and with the rounding that give
// Albumentations' levels.
#include "kernels/color.h"

#include <algorithm>
#include <cmath>

#include "feedline/ops/albumentations/pixels.h"
#include "kernels/clahe.h"
#include "kernels/hsv.h"
#include "ops/albumentations/common.h"
#include "ops/arguments.h"
#include "ops/moves.h"

namespace feedline::albumentations {
namespace {

constexpr Bounds kAnyShift = {-1e6, 1e6};

/// What `change` makes of each level, cut to the range and rounded down.
template <typename Change>
LevelTable::value_type levels_after(const Change& change) {
  LevelTable::value_type levels = {};
  for (int level = 0; level < 256; ++level) {
    levels[level] = static_cast<std::uint8_t>(std::clamp<double>(change(level), 0, 255));
  }
  return levels;
}

template <typename Change>
void change_levels(Scene& scene, const Change& change) {
  const auto levels = levels_after(change);
  scene.apply(LevelTable{levels, levels, levels});
}

double mean_level(Pixels pixels) {
  const std::array<Histogram, 3> counts = count_levels(pixels);
  std::uint64_t sum = 0;
  for (int channel = 0; channel < pixels.channels; ++channel) {
    for (std::uint64_t level = 0; level < 256; ++level) sum += level * counts[channel][level];
  }
  return static_cast<double>(sum) / static_cast<double>(pixels.bytes());
}

}  // namespace

RandomBrightnessContrast::RandomBrightnessContrast(const RandomBrightnessContrastOptions& options)
    : AlbumentationsOp("RandomBrightnessContrast", options.p), options_(options) {
  check_bounds(name(), "brightness_limit", options.brightness_limit.bounds, kAnyShift);
  check_bounds(name(), "contrast_limit", options.contrast_limit.bounds, kAnyShift);
}

void RandomBrightnessContrast::change(Scene& scene, Rng& rng) const {
  double gain = 1 + draw(options_.contrast_limit.bounds, rng);
  double bias = draw(options_.brightness_limit.bounds, rng);
  bias *= options_.brightness_by_max ? 255 : mean_level(scene.pixels());
  if (options_.ensure_safe_range && gain > 0) {
    bias = std::clamp(bias, 0.0, 255.0);
    gain = std::min(gain, (255 - bias) / 255);
  } else if (options_.ensure_safe_range) {
    bias = std::min(bias, 255.0);
    gain = std::max(gain, -bias / 255);
  }
  change_levels(scene, [&](int level) {
    return static_cast<float>(level) * static_cast<float>(gain) + static_cast<float>(bias);
  });
}

std::string RandomBrightnessContrast::arguments() const {
  return concat("brightness_limit=", pair_text(options_.brightness_limit.bounds),
                ", contrast_limit=", pair_text(options_.contrast_limit.bounds),
                options_.brightness_by_max ? "" : ", brightness_by_max=False",
                options_.ensure_safe_range ? ", ensure_safe_range=True" : "");
}

HueSaturationValue::HueSaturationValue(const HueSaturationValueOptions& options)
    : AlbumentationsOp("HueSaturationValue", options.p), options_(options) {
  check_bounds(name(), "hue_shift_limit", options.hue_shift_limit.bounds, kAnyShift);
  check_bounds(name(), "sat_shift_limit", options.sat_shift_limit.bounds, kAnyShift);
  check_bounds(name(), "val_shift_limit", options.val_shift_limit.bounds, kAnyShift);
}

void HueSaturationValue::change(Scene& scene, Rng& rng) const {
  const double hue = draw(options_.hue_shift_limit.bounds, rng);
  const double saturation = draw(options_.sat_shift_limit.bounds, rng);
  const double value = draw(options_.val_shift_limit.bounds, rng);
  if (hue == 0 && saturation == 0 && value == 0) return;
  const HsvShift shift = {static_cast<int>(std::floor(hue)), static_cast<int>(saturation),
                          static_cast<int>(value)};
  if (scene.channels() == 3) return shift_hsv(scene.pixels(), shift);
  change_levels(scene, [&](int level) { return level + shift.value; });
}

std::string HueSaturationValue::arguments() const {
  return concat("hue_shift_limit=", pair_text(options_.hue_shift_limit.bounds),
                ", sat_shift_limit=", pair_text(options_.sat_shift_limit.bounds),
                ", val_shift_limit=", pair_text(options_.val_shift_limit.bounds));
}

RGBShift::RGBShift(const RGBShiftOptions& options)
    : AlbumentationsOp("RGBShift", options.p), options_(options) {
  check_bounds(name(), "r_shift_limit", options.r_shift_limit.bounds, {-255, 255});
  check_bounds(name(), "g_shift_limit", options.g_shift_limit.bounds, {-255, 255});
  check_bounds(name(), "b_shift_limit", options.b_shift_limit.bounds, {-255, 255});
}

void RGBShift::change(Scene& scene, Rng& rng) const {
  const auto shifted = [&](Limit limit) {
    const auto [low, high] = limit.bounds;
    const double unit = low < -1 || high > 1 ? 1 : 255;
    const auto shift = static_cast<int>(rng.uniform(low, high) * unit);
    return levels_after([=](int level) { return level + shift; });
  };
  scene.apply(LevelTable{shifted(options_.r_shift_limit), shifted(options_.g_shift_limit),
                         shifted(options_.b_shift_limit)});
}

std::string RGBShift::arguments() const {
  return concat("r_shift_limit=", pair_text(options_.r_shift_limit.bounds),
                ", g_shift_limit=", pair_text(options_.g_shift_limit.bounds),
                ", b_shift_limit=", pair_text(options_.b_shift_limit.bounds));
}

RandomGamma::RandomGamma(const RandomGammaOptions& options)
    : AlbumentationsOp("RandomGamma", options.p), options_(options) {
  check_bounds(name(), "gamma_limit", options.gamma_limit, {1, kLargestScale});
}

void RandomGamma::change(Scene& scene, Rng& rng) const {
  const double gamma = draw(options_.gamma_limit, rng) / 100;
  change_levels(scene, [=](int level) { return std::pow(level * (1.0 / 255), gamma) * 255; });
}

std::string RandomGamma::arguments() const {
  return concat("gamma_limit=", pair_text(options_.gamma_limit));
}

CLAHE::CLAHE(const CLAHEOptions& options)
    : AlbumentationsOp("CLAHE", options.p), options_(options) {
  check_bounds(name(), "clip_limit", options.clip_limit, {1, kLargestScale});
  for (const int tiles : {options.tile_grid_size.width, options.tile_grid_size.height}) {
    check_within(name(), "tile_grid_size", tiles, {1, kMaxClaheTiles});
  }
}

void CLAHE::change(Scene& scene, Rng& rng) const {
  const auto [across, down] = options_.tile_grid_size;
  equalize_locally(scene.pixels(), {down, across}, draw(options_.clip_limit, rng));
}

std::string CLAHE::arguments() const {
  const auto [across, down] = options_.tile_grid_size;
  return concat("clip_limit=", pair_text(options_.clip_limit),
                ", tile_grid_size=", pair_text(std::array{across, down}));
}

}  // namespace feedline::albumentations
