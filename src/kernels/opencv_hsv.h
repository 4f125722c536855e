#pragma once

#include <cstdint>

#include "feedline/scene.h"
#include "kernels/hsv.h"

namespace feedline {

/// As shift_hsv(), from as many pixels at `from`, but bit for bit as OpenCV's code for AVX2 takes
/// them to HSV and back. On a CPU without AVX2 it does nothing, and returns false.
bool shift_hsv_as_opencv(const std::uint8_t* from, HsvShift shift, Pixels to);

}  // namespace feedline
