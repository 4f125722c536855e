// The shapes of the resizing filters, as functions of the distance from their centre.
#pragma once

#include <algorithm>
#include <cmath>

namespace feedline {

struct Triangle {
  static constexpr double kRadius = 1;
  double operator()(double x) const { return std::max(0.0, 1 - std::abs(x)); }
};

/// Keys' cubic convolution.
struct Cubic {
  static constexpr double kRadius = 2;
  double a;
  double operator()(double x) const {
    x = std::abs(x);
    if (x < 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
    return x < 2 ? (((x - 5) * x + 8) * x - 4) * a : 0;
  }
};

inline int round_to_int(double value) {
  return static_cast<int>(value + std::copysign(0.5, value));
}

}  // namespace feedline
