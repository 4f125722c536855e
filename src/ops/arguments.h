// Checking and printing ops' arguments.
#pragma once

#include <cmath>
#include <string>
#include <string_view>

#include "core/sample_limits.h"
#include "core/text.h"
#include "feedline/error.h"

namespace feedline {

inline Size checked_size(std::string_view op, Size size) {
  if (size.height < 1 || size.width < 1 || !within_pixel_limit(size)) {
    throw ConfigError(concat(op, ": size must be positive, and at most ", pixel_limit_text(),
                             ", not ", to_text(size)));
  }
  return size;
}

/// Python's round(): ties go to the even neighbour.
inline double round_half_even(double value) {
  return value - std::remainder(value, 1.0);
}

inline std::string describe_filter(Choice<Interpolation> interpolation, bool antialias = true) {
  return concat("interpolation=\"", interpolation.name(), "\"",
                antialias ? "" : ", antialias=False");
}

}  // namespace feedline
