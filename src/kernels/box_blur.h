// Pillow's approximation of a Gaussian blur: three box filters along each axis.
#pragma once

#include <cstdint>

#include "feedline/scene.h"

namespace feedline {

/// Beyond this, a box's weights would have too few bits.
inline constexpr float kMaxBlurRadius = 10000;

/// A box whose width need not be whole. The weights have 24 fractional bits.
struct BoxFilter {
  int radius;  ///< The pixels up to this distance weigh `inner`.
  std::uint32_t inner;
  std::uint32_t outer;  ///< The weight of the next pixel on either side.
};

/// The box of which three passes have this standard deviation, from 0 to kMaxBlurRadius.
BoxFilter box_for_gaussian(float sigma);

/// Three passes along rows and then three along columns, each rounded to levels. Beyond the image,
/// its edge repeats.
void box_blur(Pixels pixels, BoxFilter across, BoxFilter down);

}  // namespace feedline
