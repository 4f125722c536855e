// RandomAffine, and RandomRotation, which is a case of it that may also grow the image.
#include "core/sample_limits.h"
#include "core/text.h"
#include "feedline/ops/warps.h"
#include "ops/affine.h"
#include "ops/checks.h"
#include "ops/describe.h"
#include "ops/draws.h"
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

}  // namespace

RandomRotation::RandomRotation(Degrees degrees, const RandomRotationOptions& options)
    : degrees_(degrees), options_(options) {
  check_bounds("RandomRotation", "degrees", degrees.bounds, kAngles);
  check_center("RandomRotation", options.center);
  check_fill("RandomRotation", options.fill);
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

}  // namespace feedline
