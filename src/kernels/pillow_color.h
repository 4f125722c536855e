// Changes of colour that round exactly as Pillow's do. Those of color.h are faster, and closer to
// the true values.
#pragma once

#include <cstddef>
#include <cstdint>

#include "feedline/scene.h"

namespace feedline {

/// Converts RGB to 8-bit HSV, adds `steps` to the hue modulo 256, and converts back.
void shift_rounded_hue(Pixels pixels, int steps);

/// Image.blend(): base + factor * (level - base) in float32, cut to the range and rounded down.
/// `result` may be either input. The factor is from 0 to 127.
void blend_levels(const std::uint8_t* bases, const std::uint8_t* levels, std::size_t count,
                  float factor, std::uint8_t* result);

/// blend_levels() with each pixel's grey as the base. It needs RGB.
void blend_with_gray(Pixels pixels, float factor);

}  // namespace feedline
