#pragma once

#include <cstdint>

#include "core/scratch.h"
#include "feedline/scene.h"

namespace feedline {

/// As warp_pixels(), but bit for bit Pillow's Image.transform, and slower for that. Both images
/// need kLineSlack to spare at their ends. An affine map must keep the result's corners within
/// 32,768 pixels of the origin, beyond which Pillow changes its arithmetic. `memory` may grow
/// to the size of `from`.
void warp_as_pillow(Pixels from, const Warp& warp, Scratch<std::uint8_t>& memory, Pixels to);

}  // namespace feedline
