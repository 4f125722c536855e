#include <algorithm>
#include <array>
#include <optional>

#include "core/text.h"
#include "feedline/ops/warps.h"
#include "ops/checks.h"
#include "ops/describe.h"
#include "ops/moves.h"

namespace feedline {
namespace {

constexpr int kTries = 10;

using Vector = std::array<double, 3>;
/// Clockwise from the top left, each as (x, y, 1).
using Corners = std::array<Vector, 4>;

Vector cross(const Vector& a, const Vector& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

double dot(const Vector& a, const Vector& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/// Twice the triangle's area; negative if it runs counter-clockwise.
double area(const Vector& a, const Vector& b, const Vector& c) {
  return dot(a, cross(b, c));
}

Corners draw_corners(Size size, double distortion, Rng& rng) {
  const auto inset = [&](int side) {
    const int half = side / 2;
    return static_cast<double>(rng.integer(0, static_cast<int>(distortion * half)));
  };
  const int right = size.width - 1;
  const int bottom = size.height - 1;
  return {{{inset(size.width), inset(size.height), 1},
           {right - inset(size.width), inset(size.height), 1},
           {right - inset(size.width), bottom - inset(size.height), 1},
           {inset(size.width), bottom - inset(size.height), 1}}};
}

/// The map from `corners` to the image's own, which torchvision puts at 0 and side - 1. Nothing if
/// the image would be flat, or folded through infinity.
std::optional<Matrix> map_from(const Corners& corners, Size size) {
  const auto& [top_left, top_right, bottom_right, bottom_left] = corners;
  if (size.width < 2 || size.height < 2) return {};

  // Each corner's homogeneous weight is the area of the other three: that makes the weighted
  // corners a parallelogram, whose sides are the columns of the map from the image to them.
  const double origin_weight = area(top_right, bottom_right, bottom_left);
  const double right_weight = area(bottom_right, bottom_left, top_left);
  const double bottom_weight = area(top_left, top_right, bottom_right);
  Vector origin;
  Vector across;
  Vector down;
  for (int i = 0; i < 3; ++i) {
    origin[i] = origin_weight * top_left[i];
    across[i] = (right_weight * top_right[i] - origin[i]) / (size.width - 1);
    down[i] = (bottom_weight * bottom_left[i] - origin[i]) / (size.height - 1);
  }
  const double least_weight =
      origin[2] + std::min(0.0, across[2] * size.width) + std::min(0.0, down[2] * size.height);
  if (least_weight <= 0 || area(bottom_left, top_left, top_right) <= 0) return {};

  const double determinant = area(across, down, origin);
  const std::array rows = {cross(down, origin), cross(origin, across), cross(across, down)};
  Matrix inverse;
  for (int i = 0; i < 9; ++i) inverse[i] = rows[i / 3][i % 3] / determinant * origin_weight;
  return inverse;
}

}  // namespace

RandomPerspective::RandomPerspective(const RandomPerspectiveOptions& options) : options_(options) {
  check_within("RandomPerspective", "distortion_scale", options.distortion_scale, {0, 1});
  check_probability("RandomPerspective", options.p);
  check_fill("RandomPerspective", options.fill);
}

void RandomPerspective::run(Scene& scene, Rng& rng) const {
  if (!rng.chance(options_.p)) return;
  const Size size = scene.size();
  for (int attempt = 0; attempt < kTries; ++attempt) {
    if (const auto to_input = map_from(draw_corners(size, options_.distortion_scale, rng), size)) {
      return scene.apply(Warp{*to_input, size, options_.interpolation, color_of(options_.fill),
                              options_.fill.mask});
    }
  }
}

std::string RandomPerspective::describe() const {
  return concat("RandomPerspective(distortion_scale=", options_.distortion_scale,
                ", p=", options_.p, ", ", describe_filter(options_.interpolation), ", ",
                describe_fill(options_.fill), ")");
}

}  // namespace feedline
