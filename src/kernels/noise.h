#pragma once

#include <cstdint>

#include "feedline/scene.h"

namespace feedline {

/// Normal noise, in levels. The deviation and the mean are within 255 of 0.
struct Noise {
  float deviation = 0;
  float mean = 0;
  bool per_channel = true;  ///< Without it, a pixel's channels get the same number.
  Size size;                ///< If it is smaller than the image, it is enlarged bilinearly.
  std::uint64_t key = 0;
};

/// Adds the noise, without its fractions, and cuts the sums to the range of levels.
void add_noise(Pixels pixels, const Noise& noise);

}  // namespace feedline
