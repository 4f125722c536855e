#pragma once

#include "feedline/scene.h"

namespace feedline {

inline constexpr int kMaxClaheTiles = 256;  ///< Along each axis.

/// Contrast-limited adaptive histogram equalization, as OpenCV does it, of a grey image or of a
/// colour one's lightness in L*a*b*. No bin of a tile's histogram keeps more than `clip_limit`
/// times the mean, which is at least 1.
void equalize_locally(Pixels pixels, Size tiles, double clip_limit);

}  // namespace feedline
