// Arithmetic on each pixel. Grey is ITU-R 601 luma, rounded as Pillow rounds it. A factor is from
// 0 to 127, and is rounded to 16 fractional bits.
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

// The rest need three channels.

/// Multiplies each level's distance from its pixel's grey by `factor`.
void scale_saturation(Pixels pixels, double factor);
/// Moves each pixel's hue in HSV by `turns` of the colour wheel.
void turn_hue(Pixels pixels, double turns);
/// Channel c becomes what channel `sources[c]` was.
void permute_channels(Pixels pixels, std::array<int, 3> sources);

}  // namespace feedline
