#pragma once

#include <array>

#include "feedline/ops/fill.h"

namespace feedline::python {

/// Red, green, blue and the masks' number, as the package's parse_fill() gives them.
using FillNumbers = std::array<int, 4>;

inline Fill to_fill(FillNumbers numbers) {
  return Fill(numbers[0], numbers[1], numbers[2]).with_mask(numbers[3]);
}

}  // namespace feedline::python
