#pragma once

#include <cstdint>
#include <vector>

#include "feedline/scene.h"

namespace feedline {

/// One side of a symmetric filter: the weights at distance 1, 2 and so on, with 15 fractional
/// bits. The centre has what the two sides leave of 1.
using BlurWeights = std::vector<std::int16_t>;

/// For a Gaussian of `taps` taps, an odd number. It ends where the rest could not matter, so it is
/// empty if the blur would change nothing.
BlurWeights gaussian_weights(int taps, double sigma);

/// Filters along rows and then along columns. Beyond its edges the image is mirrored, without
/// repeating the edge.
void blur(Pixels pixels, const BlurWeights& across, const BlurWeights& down);

}  // namespace feedline
