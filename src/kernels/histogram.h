// Which levels an image has. A grey image's are those of the first channel.
#pragma once

#include <array>
#include <cstdint>

#include "feedline/scene.h"

namespace feedline {

using Histogram = std::array<std::uint32_t, 256>;
std::array<Histogram, 3> count_levels(Pixels pixels);

struct LevelRange {
  std::uint8_t least = 255;
  std::uint8_t most = 0;
};
std::array<LevelRange, 3> find_level_ranges(Pixels pixels);

}  // namespace feedline
