// The tables are worked out in the precision and with the rounding that give Pillow's levels.
#include "ops/color/adjust.h"

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "kernels/box_blur.h"
#include "kernels/color.h"
#include "kernels/pillow_color.h"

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

int mean_gray(Pixels pixels) {
  const std::uint64_t count = pixels.bytes() / pixels.channels;
  return static_cast<int>((sum_gray(pixels) + count / 2) / count);
}

void blend_with_level(Scene& scene, int base, float factor) {
  apply_to_all_channels(scene, [=](int level) {
    return static_cast<float>(base) + factor * static_cast<float>(level - base);
  });
}

}  // namespace

void adjust_brightness(Scene& scene, double factor) {
  if (factor != 1) scale_levels(scene.pixels(), 0, factor);
}

void adjust_contrast(Scene& scene, double factor) {
  if (factor == 1) return;
  const Pixels pixels = scene.pixels();
  scale_levels(pixels, mean_gray(pixels), factor);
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

void enhance_brightness(Scene& scene, float factor) {
  blend_with_level(scene, 0, factor);
}

void enhance_contrast(Scene& scene, float factor) {
  if (factor != 1) blend_with_level(scene, mean_gray(scene.pixels()), factor);
}

void enhance_color(Scene& scene, float factor) {
  if (factor != 1 && scene.channels() == 3) blend_with_gray(scene.pixels(), factor);
}

void enhance_sharpness(Scene& scene, float factor) {
  if (factor == 1) return;
  const auto [from, to] = scene.redraw(scene.channels());
  sharpen(from, to, 0);
  blend_levels(to.data, from.data, from.bytes(), factor, to.data);
}

void shift_hue_as_pillow(Scene& scene, int steps) {
  if (scene.channels() == 3) shift_rounded_hue(scene.pixels(), steps);
}

void blur_as_pillow(Scene& scene, float radius_x, float radius_y) {
  const BoxFilter across = box_for_gaussian(radius_x);
  const BoxFilter down = box_for_gaussian(radius_y);
  // Lighter neighbours than this cannot move a level by a half.
  constexpr std::uint32_t kNegligible = (1U << 23U) / (2 * 256);
  const auto matters = [](BoxFilter box) { return box.radius > 0 || box.outer > kNegligible; };
  if (matters(across) || matters(down)) box_blur(scene.pixels(), across, down);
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

void lift_dark_levels(Scene& scene, int amount) {
  apply_to_all_channels(scene, [=](int level) { return level < 128 ? level + amount : level; });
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
