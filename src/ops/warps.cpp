#include "feedline/ops/warps.h"

#include <algorithm>
#include <array>
#include <optional>

#include "core/sample_limits.h"
#include "core/text.h"
#include "ops/affine.h"
#include "ops/arguments.h"
#include "ops/moves.h"

namespace feedline {
namespace {

using Center = std::optional<std::array<double, 2>>;

constexpr Bounds kAngles = {-1e6, 1e6};
constexpr Bounds kShears = {-89.999, 89.999};  // A right angle would shear without end.

void check_center(std::string_view op, const Center& center) {
  if (!center) return;
  for (const double place : *center) check_within(op, "center", place, {-kMaxSide, kMaxSide});
}

std::string describe_center(const Center& center) {
  return center ? concat(", center=(", join(*center), ")") : "";
}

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

RandomRotation::RandomRotation(Degrees degrees, const RandomRotationOptions& options)
    : degrees_(degrees), options_(options) {
  check_bounds("RandomRotation", "degrees", degrees.bounds, kAngles);
  check_center("RandomRotation", options.center);
  check_fill("RandomRotation", options.fill);
  check_warp_filter("RandomRotation", options.interpolation);
}

void RandomRotation::run(Scene& scene, Rng& rng) const {
  scene.apply(warp(scene.size(), draw(degrees_.bounds, rng)));
}

Warp RandomRotation::warp(Size input, double angle) const {
  return rotation_warp(input, {angle, options_.expand, options_.center}, options_.interpolation,
                       options_.fill);
}

std::optional<Size> RandomRotation::output_size(std::optional<Size> input) const {
  if (!input || draws_size()) return {};
  return warp(*input, degrees_.bounds[0]).size;
}

bool RandomRotation::draws_size() const {
  return options_.expand && degrees_.bounds[0] < degrees_.bounds[1];
}

std::string RandomRotation::describe() const {
  return concat("RandomRotation((", join(degrees_.bounds), "), ",
                describe_filter(options_.interpolation), options_.expand ? ", expand=True" : "",
                describe_center(options_.center), ", ", describe_fill(options_.fill), ")");
}

RandomAffine::RandomAffine(Degrees degrees, const RandomAffineOptions& options)
    : degrees_(degrees), options_(options) {
  check_bounds("RandomAffine", "degrees", degrees.bounds, kAngles);
  for (const double share : options.translate) {
    check_within("RandomAffine", "translate", share, {0, 1});
  }
  check_bounds("RandomAffine", "scale", options.scale, {1 / kLargestScale, kLargestScale});
  check_bounds("RandomAffine", "shear", options.shear.x.bounds, kShears);
  check_bounds("RandomAffine", "shear", options.shear.y.bounds, kShears);
  check_center("RandomAffine", options.center);
  check_fill("RandomAffine", options.fill);
  check_warp_filter("RandomAffine", options.interpolation);
}

void RandomAffine::run(Scene& scene, Rng& rng) const {
  const Size size = scene.size();
  const auto shift = [&](double most) { return round_half_even(rng.uniform(-most, most)); };
  const Affine affine = {
      .angle = draw(degrees_.bounds, rng),
      .translate = {shift(options_.translate[0] * size.width),
                    shift(options_.translate[1] * size.height)},
      .scale = draw(options_.scale, rng),
      .shear = {draw(options_.shear.x.bounds, rng), draw(options_.shear.y.bounds, rng)},
      .center = options_.center};
  scene.apply(affine_warp(size, affine, options_.interpolation, options_.fill));
}

std::string RandomAffine::describe() const {
  return concat("RandomAffine((", join(degrees_.bounds), "), translate=(", join(options_.translate),
                "), scale=(", join(options_.scale), "), shear=(", join(options_.shear.x.bounds),
                ", ", join(options_.shear.y.bounds), "), ", describe_filter(options_.interpolation),
                ", ", describe_fill(options_.fill), describe_center(options_.center), ")");
}

RandomPerspective::RandomPerspective(const RandomPerspectiveOptions& options) : options_(options) {
  check_within("RandomPerspective", "distortion_scale", options.distortion_scale, {0, 1});
  check_probability("RandomPerspective", options.p);
  check_fill("RandomPerspective", options.fill);
  check_warp_filter("RandomPerspective", options.interpolation);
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
