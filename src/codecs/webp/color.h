#pragma once

#include <cstdint>

#include "codecs/webp/macroblock.h"
#include "core/planes.h"
#include "feedline/view.h"

namespace feedline::webp {

/// Turns `part`, one row high, of a picture of `size` into RGB, with libwebp's smooth upsampling
/// and its rounding. The planes' lines and those of `rgb` need kLineSlack to spare, and `work`
/// needs room for 2 * (part.width + kLineSlack) numbers.
void convert_row(const YuvPlanes& planes, Size size, Rect part, std::uint16_t* work,
                 Planes<std::uint8_t> rgb);

}  // namespace feedline::webp
