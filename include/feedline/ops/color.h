// Ops that change colours. They take images of 1 or 3 channels, and leave masks and boxes alone.
#pragma once

#include <array>
#include <concepts>
#include <optional>
#include <string>

#include "feedline/op.h"
#include "feedline/ops/width_height.h"

namespace feedline {

namespace detail {

class ColorOp : public SceneOp {
 public:
  std::optional<Size> output_size(std::optional<Size> input) const final { return input; }
};

/// What the ops share that make one fixed change with probability `p`.
class OccasionalColorOp : public ColorOp {
 public:
  void run(Scene& scene, Rng& rng) const final;
  std::string describe() const final;

 protected:
  /// `argument` is the one before `p`, if there is one.
  OccasionalColorOp(const char* name, std::optional<double> argument, double p);

 private:
  virtual void change(Scene& scene) const = 0;

  const char* name_;
  std::optional<double> argument_;
  double p_;
};

}  // namespace detail

/// The range of a uniform draw: how far it may stray from changing nothing, or its two bounds.
struct Jitter {
  constexpr Jitter(double either_way = 0) : spread(either_way) {}
  constexpr Jitter(double low, double high) : bounds({low, high}) {}

  double spread = 0;
  std::optional<std::array<double, 2>> bounds = {};
};

/// The first three are factors around 1. Hue is in turns of the colour wheel, from -0.5 to 0.5.
struct ColorJitterOptions {
  Jitter brightness = {};
  Jitter contrast = {};
  Jitter saturation = {};
  Jitter hue = {};
};

/// Changes brightness, contrast, saturation and hue by random amounts, in a random order.
class ColorJitter final : public detail::ColorOp {
 public:
  explicit ColorJitter(const ColorJitterOptions& options = {});

  void run(Scene& scene, Rng& rng) const override;
  std::string describe() const override;

 private:
  ColorJitterOptions options_;
};

/// How far each draw may stray either way: hue in turns of the colour wheel, and the other two as
/// factors around 1.
struct HsvGainOptions {
  double hue = 0.015;
  double saturation = 0.7;
  double value = 0.4;
};

/// The colour jitter of the YOLO recipes, in one pass.
class HsvGain final : public detail::ColorOp {
 public:
  explicit HsvGain(const HsvGainOptions& options = {});

  void run(Scene& scene, Rng& rng) const override;
  std::string describe() const override;

 private:
  HsvGainOptions options_;
};

struct RandomPhotometricDistortOptions {
  std::array<double, 2> brightness = {0.875, 1.125};
  std::array<double, 2> contrast = {0.5, 1.5};
  std::array<double, 2> saturation = {0.5, 1.5};
  std::array<double, 2> hue = {-0.05, 0.05};
  double p = 0.5;
};

/// SSD's jitter: each of ColorJitter's changes, and a shuffle of the channels, has probability `p`.
class RandomPhotometricDistort final : public detail::ColorOp {
 public:
  explicit RandomPhotometricDistort(const RandomPhotometricDistortOptions& options = {});

  void run(Scene& scene, Rng& rng) const override;
  std::string describe() const override;

 private:
  RandomPhotometricDistortOptions options_;
};

class Grayscale final : public detail::ColorOp {
 public:
  /// With 3, all three are equal.
  explicit Grayscale(int num_output_channels = 1);

  void run(Scene& scene, Rng& rng) const override;
  int output_channels(int /*input*/) const override { return channels_; }
  std::string describe() const override;

 private:
  int channels_;
};

/// Blurs with a standard deviation, in pixels, that is drawn between two bounds.
class GaussianBlur final : public detail::ColorOp {
 public:
  explicit GaussianBlur(WidthHeight kernel_size, std::array<double, 2> sigma = {0.1, 2.0});
  /// It takes no integer, so that GaussianBlur({3, 5}) can only mean a kernel's size.
  template <std::floating_point Real>
  GaussianBlur(WidthHeight kernel_size, Real sigma) : GaussianBlur(kernel_size, {sigma, sigma}) {}

  void run(Scene& scene, Rng& rng) const override;
  std::string describe() const override;

 private:
  WidthHeight kernel_size_;
  std::array<double, 2> sigma_;
};

struct PillowGaussianBlurOptions {
  std::array<double, 2> radius = {0.1, 2.0};  ///< Bounds on the standard deviation, in pixels.
  double p = 0.5;
};

/// With probability `p`, applies Pillow's ImageFilter.GaussianBlur with a random radius, as DINO
/// and MoCo do.
class PillowGaussianBlur final : public detail::ColorOp {
 public:
  explicit PillowGaussianBlur(const PillowGaussianBlurOptions& options = {});

  void run(Scene& scene, Rng& rng) const override;
  std::string describe() const override;

 private:
  PillowGaussianBlurOptions options_;
};

/// Keeps the number of channels.
class RandomGrayscale final : public detail::OccasionalColorOp {
 public:
  explicit RandomGrayscale(double p = 0.1) : OccasionalColorOp("RandomGrayscale", {}, p) {}

 private:
  void change(Scene& scene) const override;
};

class RandomInvert final : public detail::OccasionalColorOp {
 public:
  explicit RandomInvert(double p = 0.5) : OccasionalColorOp("RandomInvert", {}, p) {}
  Work work() const override { return Work::kLevels; }

 private:
  void change(Scene& scene) const override;
};

/// Inverts the levels from `threshold` up. It is on the scale of 0 to 255.
class RandomSolarize final : public detail::OccasionalColorOp {
 public:
  explicit RandomSolarize(double threshold, double p = 0.5);
  Work work() const override { return Work::kLevels; }

 private:
  void change(Scene& scene) const override;

  double threshold_;
};

/// Keeps the highest `bits` bits of each level.
class RandomPosterize final : public detail::OccasionalColorOp {
 public:
  explicit RandomPosterize(int bits, double p = 0.5);
  Work work() const override { return Work::kLevels; }

 private:
  void change(Scene& scene) const override;

  int bits_;
};

/// Flattens each channel's histogram.
class RandomEqualize final : public detail::OccasionalColorOp {
 public:
  explicit RandomEqualize(double p = 0.5) : OccasionalColorOp("RandomEqualize", {}, p) {}

 private:
  void change(Scene& scene) const override;
};

/// Stretches each channel to span the levels from 0 to 255.
class RandomAutocontrast final : public detail::OccasionalColorOp {
 public:
  explicit RandomAutocontrast(double p = 0.5) : OccasionalColorOp("RandomAutocontrast", {}, p) {}

 private:
  void change(Scene& scene) const override;
};

/// A factor of 0 smooths the image, 1 keeps it, and more sharpens it.
class RandomAdjustSharpness final : public detail::OccasionalColorOp {
 public:
  explicit RandomAdjustSharpness(double sharpness_factor, double p = 0.5);

 private:
  void change(Scene& scene) const override;

  double factor_;
};

}  // namespace feedline
