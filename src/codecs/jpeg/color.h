// From a JPEG's samples, which run from -128 to 127, to RGB. Both steps match libjpeg's bit for
// bit. They work in whole vectors, so every line needs kLineSlack to spare.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/planes.h"

namespace feedline::jpeg {

/// Doubles a line's width with libjpeg's "fancy" triangle filter. It reads one sample before the
/// line and one after its `count`. `far` is the other line that a doubling of the height mixes in
/// at a quarter, or null.
void upsample_line(const std::int16_t* near, const std::int16_t* far, std::size_t count,
                   std::int16_t* output);

/// With null chroma, all three channels get the luma.
void convert_to_rgb(const std::int16_t* luma, const std::int16_t* blue, const std::int16_t* red,
                    std::size_t count, const Planes<std::uint8_t>& rgb);

}  // namespace feedline::jpeg
