#pragma once

#include <cstddef>

#include "feedline/op.h"

namespace feedline {

/// Writes a patch into one image of uint8 levels or of floats, as a GPU would. Among levels, a
/// value is clamped and loses its fraction, and noise is a uniform level.
void write_patch(std::byte* image, DType dtype, Size size, int channels, bool interleaved,
                 const Patch& patch);

}  // namespace feedline
