#pragma once

#include <cstdint>
#include <span>

#include "feedline/scene.h"

namespace feedline {

/// `to` has the warp's size and the channels of `from`. The matrix is finite.
void warp_pixels(Pixels from, const Warp& warp, Pixels to);

/// For masks: which pixel of the input is nearest to each of the result's, row by row, as
/// row * width + column; -1 for one that comes from outside. `nearest` has the warp's size.
void warp_positions(Size input, const Warp& warp, std::span<std::int32_t> nearest);

}  // namespace feedline
