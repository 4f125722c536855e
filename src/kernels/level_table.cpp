#include "kernels/level_table.h"

namespace feedline {

void map_levels(Pixels pixels, const LevelTable& table) {
  std::uint8_t* const end = pixels.data + pixels.bytes();
  if (pixels.channels == 1) {
    for (std::uint8_t* at = pixels.data; at != end; ++at) *at = table[0][*at];
    return;
  }
  for (std::uint8_t* at = pixels.data; at != end; at += 3) {
    const std::uint8_t red = table[0][at[0]];
    const std::uint8_t green = table[1][at[1]];
    const std::uint8_t blue = table[2][at[2]];
    at[0] = red;
    at[1] = green;
    at[2] = blue;
  }
}

}  // namespace feedline
