#pragma once

#include <array>

namespace feedline {

/// What fills the area that an op uncovers. As in torchvision, one number fills masks too.
struct Fill {
  constexpr Fill(int level = 0) : levels{level, level, level}, mask(level) {}
  constexpr Fill(int red, int green, int blue) : levels{red, green, blue} {}

  /// A copy that fills masks with `number`, such as a loss's ignore_index.
  constexpr Fill with_mask(int number) const {
    Fill fill = *this;
    fill.mask = number;
    return fill;
  }

  std::array<int, 3> levels;
  int mask = 0;
};

}  // namespace feedline
