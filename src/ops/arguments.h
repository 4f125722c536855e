// Checks ops' arguments, and prints them as Python would take them. Each check throws ConfigError,
// for NaN too.
#pragma once

#include <array>
#include <limits>
#include <string>
#include <string_view>

#include "feedline/ops/fill.h"
#include "feedline/view.h"

namespace feedline {

using Bounds = std::array<double, 2>;

inline constexpr double kUnbounded = std::numeric_limits<double>::infinity();
// These are beyond any real use, and keep products with a side finite and exact enough.
inline constexpr double kLargestScale = 1e6;
inline constexpr Bounds kAspectRatios = {1e-9, 1e9};

/// `value` must lie within `allowed`, whose ends are included.
void check_within(std::string_view op, std::string_view name, double value, Bounds allowed);
/// Both must, and in order.
void check_bounds(std::string_view op, std::string_view name, Bounds bounds, Bounds allowed);

void check_probability(std::string_view op, double p);
/// The length of one side of an image.
void check_side(std::string_view op, std::string_view name, int side);
void check_size(std::string_view op, Size size);
void check_fill(std::string_view op, const Fill& fill);
void check_warp_filter(std::string_view op, Interpolation interpolation);

/// `interpolation="bilinear"`, and `antialias=False` after it if that is so.
std::string describe_filter(Choice<Interpolation> interpolation, bool antialias = true);
/// `fill=114`.
std::string describe_fill(const Fill& fill);

}  // namespace feedline
