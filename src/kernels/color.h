// The passes over pixels that the colour ops are made of. Grey is ITU-R 601 luma, rounded as
// Pillow rounds it. A factor is from 0 to 127, and is rounded to 16 fractional bits.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/planes.h"
#include "feedline/scene.h"

namespace feedline {

/// Multiplies each level's distance from `base` by `factor`. It is faster than a table.
void scale_levels(Pixels pixels, int base, double factor);

/// Replaces the red line with the greys. It works in whole vectors, so each line needs kLineSlack
/// to spare.
void gray_into_first_line(Planes<std::uint8_t> rgb, std::size_t count);
/// Either may have 1 or 3 channels, and they may be the same pixels.
void write_gray(Pixels from, Pixels to);
/// The sum of what write_gray() would make of each pixel.
std::uint64_t sum_gray(Pixels pixels);

// The next four functions need RGB.

/// Multiplies each level's distance from its pixel's grey by `factor`.
void scale_saturation(Pixels pixels, double factor);
/// Moves each pixel's hue in HSV by `turns` of the colour wheel.
void turn_hue(Pixels pixels, double turns);
/// As turn_hue(), and multiplies each pixel's saturation and value in HSV, up to their limits.
void gain_hsv(Pixels pixels, double turns, double saturation, double value);
/// Channel c becomes what channel `sources[c]` was.
void permute_channels(Pixels pixels, std::array<int, 3> sources);

/// Replaces each level with its entry in `table`.
void map_levels(Pixels pixels, const LevelTable& table);

using Histogram = std::array<std::uint32_t, 256>;
/// Here and in find_level_ranges(), a grey image's levels are those of the first channel.
std::array<Histogram, 3> count_levels(Pixels pixels);

struct LevelRange {
  std::uint8_t least = 255;
  std::uint8_t most = 0;
};
std::array<LevelRange, 3> find_level_ranges(Pixels pixels);

/// Multiplies each level's distance from a smoothed image by `factor`, which is from 0 to 127. The
/// smoothing weighs a pixel 5 and its eight neighbours 1 each, and leaves the border as it is.
/// The two images have the same shape, and do not overlap.
void sharpen(Pixels from, Pixels to, double factor);

}  // namespace feedline
