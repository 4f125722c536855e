#pragma once

#include "feedline/scene.h"

namespace feedline {

/// Multiplies each level's distance from a smoothed image by `factor`, which is from 0 to 127. The
/// smoothing weighs a pixel 5 and its eight neighbours 1 each, and leaves the border as it is.
/// The two images have the same shape, and do not overlap.
void sharpen(Pixels from, Pixels to, double factor);

}  // namespace feedline
