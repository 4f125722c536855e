// Ops that turn, shear and tilt. Angles are in degrees, and places are (x, y) in pixels.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "feedline/op.h"
#include "feedline/ops/fill.h"

namespace feedline {

/// Bounds on an angle. A single number reaches that far either way.
struct Degrees {
  constexpr Degrees(double most = 0) : bounds{0 - most, most} {}
  constexpr Degrees(double low, double high) : bounds{low, high} {}

  std::array<double, 2> bounds;
};

struct RandomRotationOptions {
  Choice<Interpolation> interpolation = Interpolation::kNearest;
  bool expand = false;  ///< Whether the result grows to hold the whole image.
  std::optional<std::array<double, 2>> center = {};  ///< The image's middle if absent.
  Fill fill = 0;
};

/// Turns the image counter-clockwise by a random angle.
class RandomRotation final : public SceneOp {
 public:
  explicit RandomRotation(Degrees degrees, const RandomRotationOptions& options = {});

  void run(Scene& scene, Rng& rng) const override;
  std::optional<Size> output_size(std::optional<Size> input) const override;
  bool draws_size() const override;
  std::string describe() const override;

 private:
  Warp warp(Size input, double angle) const;

  Degrees degrees_;
  RandomRotationOptions options_;
};

/// Bounds on the shear along x, and along y.
struct Shear {
  constexpr Shear(double most = 0) : x(most) {}
  constexpr Shear(double low, double high) : x(low, high) {}
  constexpr Shear(double x_low, double x_high, double y_low, double y_high)
      : x(x_low, x_high), y(y_low, y_high) {}

  Degrees x, y;
};

struct RandomAffineOptions {
  std::array<double, 2> translate = {};  ///< The largest shift, as shares of width and height.
  std::array<double, 2> scale = {1, 1};  ///< Bounds.
  Shear shear = 0;
  Choice<Interpolation> interpolation = Interpolation::kNearest;
  Fill fill = 0;
  std::optional<std::array<double, 2>> center = {};  ///< The image's middle if absent.
};

/// Shears the image, turns it clockwise, scales it and shifts it, each by a random amount.
class RandomAffine final : public SceneOp {
 public:
  explicit RandomAffine(Degrees degrees, const RandomAffineOptions& options = {});

  void run(Scene& scene, Rng& rng) const override;
  std::optional<Size> output_size(std::optional<Size> input) const override { return input; }
  std::string describe() const override;

 private:
  Degrees degrees_;
  RandomAffineOptions options_;
};

struct RandomPerspectiveOptions {
  double distortion_scale = 0.5;  ///< At 1, a corner may move as far as the middle.
  double p = 0.5;
  Choice<Interpolation> interpolation = Interpolation::kBilinear;
  Fill fill = 0;
};

/// With probability `p`, moves each corner of the image inwards by a random amount.
class RandomPerspective final : public SceneOp {
 public:
  explicit RandomPerspective(const RandomPerspectiveOptions& options = {});

  void run(Scene& scene, Rng& rng) const override;
  std::optional<Size> output_size(std::optional<Size> input) const override { return input; }
  std::string describe() const override;

 private:
  RandomPerspectiveOptions options_;
};

}  // namespace feedline
