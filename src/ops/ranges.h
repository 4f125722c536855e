// Checks on numbers and on pairs of bounds. Each throws ConfigError, for NaN too.
#pragma once

#include <array>
#include <string_view>

namespace feedline {

using Bounds = std::array<double, 2>;

/// `value` must lie within `allowed`, whose ends are included.
void check_within(std::string_view op, std::string_view name, double value, Bounds allowed);
/// Both must, and in order.
void check_bounds(std::string_view op, std::string_view name, Bounds bounds, Bounds allowed);

inline void check_probability(std::string_view op, double p) {
  check_within(op, "p", p, {0, 1});
}

}  // namespace feedline
