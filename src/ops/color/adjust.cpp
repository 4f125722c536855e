// The tables are worked out in the precision and with the rounding that give Pillow's levels.
#include "ops/color/adjust.h"

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "kernels/color.h"

namespace feedline {
namespace {

using Levels = LevelTable::value_type;

/// What `change` makes of each level, cut to the range and rounded down.
template <typename Change>
constexpr Levels tabulate(const Change& change) {
  Levels levels = {};
  for (int level = 0; level < 256; ++level) {
    const auto changed = change(level);
    levels[level] = static_cast<std::uint8_t>(std::clamp<decltype(changed)>(changed, 0, 255));
  }
  return levels;
}

constexpr Levels kUnchanged = tabulate([](int level) { return level; });

void apply(Scene& scene, const LevelTable& table) {
  const auto changes = [](const Levels& levels) { return levels != kUnchanged; };
  if (std::any_of(table.begin(), table.begin() + scene.channels(), changes)) scene.apply(table);
}

template <typename Change>
void apply_to_all_channels(Scene& scene, const Change& change) {
  const Levels levels = tabulate(change);
  apply(scene, {levels, levels, levels});
}

Levels stretched(LevelRange range) {
  if (range.most <= range.least) return kUnchanged;
  const double scale = 255.0 / (range.most - range.least);
  return tabulate([=](int level) { return level * scale - range.least * scale; });
}

/// The pixels below the greatest level are shared equally among 255 levels.
Levels equalized(const Histogram& histogram) {
  std::array<std::int64_t, 256> below = {};
  std::exclusive_scan(histogram.begin(), histogram.end(), below.begin(), std::int64_t{0});
  int greatest = 255;
  while (greatest > 0 && histogram[greatest] == 0) --greatest;
  const std::int64_t share = below[greatest] / 255;
  if (share == 0) return kUnchanged;
  return tabulate([&](int level) { return (below[level] + share / 2) / share; });
}

}  // namespace

void adjust_brightness(Scene& scene, double factor) {
  if (factor != 1) scale_levels(scene.pixels(), 0, factor);
}

void adjust_contrast(Scene& scene, double factor) {
  if (factor == 1) return;
  const Pixels pixels = scene.pixels();
  const std::uint64_t count = pixels.bytes() / pixels.channels;
  scale_levels(pixels, static_cast<int>((sum_gray(pixels) + count / 2) / count), factor);
}

void adjust_saturation(Scene& scene, double factor) {
  if (factor != 1 && scene.channels() == 3) scale_saturation(scene.pixels(), factor);
}

void adjust_sharpness(Scene& scene, double factor) {
  if (factor == 1) return;
  const auto [from, to] = scene.redraw(scene.channels());
  sharpen(from, to, factor);
}

void adjust_hue(Scene& scene, double turns) {
  if (turns != 0 && scene.channels() == 3) turn_hue(scene.pixels(), turns);
}

void to_grayscale(Scene& scene, int channels) {
  if (channels != scene.channels()) {
    const auto [from, to] = scene.redraw(channels);
    write_gray(from, to);
  } else if (channels == 3) {
    const Pixels pixels = scene.pixels();
    write_gray(pixels, pixels);
  }
}

void invert(Scene& scene) {
  solarize(scene, 0);
}

void solarize(Scene& scene, double threshold) {
  apply_to_all_channels(scene, [=](int level) { return level < threshold ? level : 255 - level; });
}

void posterize(Scene& scene, int bits) {
  apply_to_all_channels(scene, [=](int level) { return level >> (8 - bits) << (8 - bits); });
}

void autocontrast(Scene& scene) {
  const auto [red, green, blue] = find_level_ranges(scene.pixels());
  apply(scene, {stretched(red), stretched(green), stretched(blue)});
}

void equalize(Scene& scene) {
  const auto [red, green, blue] = count_levels(scene.pixels());
  apply(scene, {equalized(red), equalized(green), equalized(blue)});
}

}  // namespace feedline
