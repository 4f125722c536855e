#include "ops/affine.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/sample_limits.h"
#include "ops/moves.h"

namespace feedline {
namespace {

using Point = std::array<double, 2>;

struct Direction {
  double cos, sin;
};

/// Exact at right angles, where the last bit would decide between two pixels.
Direction direction(double degrees) {
  const double radians = std::remainder(degrees, 360.0) * std::numbers::pi / 180;
  const Direction near = {std::cos(radians), std::sin(radians)};
  if (std::remainder(degrees, 90.0) != 0) return near;
  return {std::round(near.cos), std::round(near.sin)};
}

Point mapped(const Matrix& m, double x, double y) {
  return {m[0] * x + m[1] * y + m[2], m[3] * x + m[4] * y + m[5]};
}

/// Makes `m` move its argument by (x, y) first.
void shift_first(Matrix& m, double x, double y) {
  const Point origin = mapped(m, x, y);
  m[2] = origin[0];
  m[5] = origin[1];
}

/// As Pillow measures it: the whole pixels that the corners span.
Size expanded(Size input, const Matrix& m) {
  const auto span = [&](int axis) {
    const auto [least, most] =
        std::minmax({mapped(m, 0, 0)[axis], mapped(m, input.width, 0)[axis],
                     mapped(m, 0, input.height)[axis], mapped(m, input.width, input.height)[axis]});
    return static_cast<int>(std::clamp<double>(std::ceil(most) - std::floor(least), 1, kMaxSide));
  };
  return {span(1), span(0)};
}

}  // namespace

Warp affine_warp(Size input, const Affine& affine, Interpolation interpolation, const Fill& fill) {
  // The image is sheared along x, then along y, then turned and scaled. This undoes those in turn.
  const auto slope = [](Direction to) { return to.sin / to.cos; };
  const double across = slope(direction(affine.shear[0]));
  const double down = slope(direction(affine.shear[1]));
  const Direction turn = direction(affine.angle);
  const Point unturned_x = {turn.cos / affine.scale, turn.sin / affine.scale};
  const Point y = {down * unturned_x[0] - unturned_x[1], down * unturned_x[1] + unturned_x[0]};
  const Point x = {unturned_x[0] + across * y[0], unturned_x[1] + across * y[1]};

  const Point center = affine.center.value_or(Point{input.width / 2.0, input.height / 2.0});
  Matrix to_input = {x[0], x[1], center[0], y[0], y[1], center[1], 0, 0, 1};
  shift_first(to_input, -center[0] - affine.translate[0], -center[1] - affine.translate[1]);
  return {to_input, input, interpolation, color_of(fill), fill.mask};
}

Warp rotation_warp(Size input, const Rotation& rotation, Interpolation interpolation,
                   const Fill& fill) {
  Warp warp = affine_warp(input, {.angle = -rotation.angle, .center = rotation.center},
                          interpolation, fill);
  if (!rotation.expand) return warp;
  const bool quarter_turn = !rotation.center && direction(rotation.angle).cos == 0;
  warp.size = quarter_turn ? Size(input.width, input.height) : expanded(input, warp.to_input);
  shift_first(warp.to_input, (input.width - warp.size.width) / 2.0,
              (input.height - warp.size.height) / 2.0);
  return warp;
}

}  // namespace feedline
