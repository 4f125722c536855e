#pragma once

#include <cstddef>
#include <cstdint>

#include "feedline/scene.h"

namespace feedline {

/// OpenCV's resize() with INTER_LINEAR, bit for bit as its own x86 code has it. Both images have
/// three channels, and the rows of `from` are `stride` bytes apart.
void resize_as_opencv(const std::uint8_t* from, Size size, std::ptrdiff_t stride, Pixels to);

}  // namespace feedline
