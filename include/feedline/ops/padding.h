// Ops that set the image on a larger canvas.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "feedline/op.h"
#include "feedline/ops/fill.h"
#include "feedline/ops/geometry.h"

namespace feedline {

struct PadOptions {
  Fill fill = 0;
  Choice<PaddingMode> padding_mode = PaddingMode::kConstant;
};

/// Negative padding crops.
class Pad final : public GeometricOp {
 public:
  explicit Pad(Padding padding, const PadOptions& options = {});

  View view(Size input, Rng& rng) const override;
  std::optional<Size> output_size(std::optional<Size> input) const override;
  Work work() const override { return Work::kCrop; }
  std::string describe() const override;

 private:
  Padding padding_;
  PadOptions options_;
};

struct RandomZoomOutOptions {
  Fill fill = 0;
  std::array<double, 2> side_range = {1.0, 4.0};  ///< Bounds on the canvas's side over the image's.
  double p = 0.5;
};

/// With probability `p`, sets the image at a random place on a canvas of a random size.
class RandomZoomOut final : public GeometricOp {
 public:
  explicit RandomZoomOut(const RandomZoomOutOptions& options = {});

  View view(Size input, Rng& rng) const override;
  bool draws_size() const override;
  Work work() const override { return Work::kCrop; }
  std::string describe() const override;

 private:
  RandomZoomOutOptions options_;
};

struct LetterboxOptions {
  Choice<Interpolation> interpolation = Interpolation::kBilinear;
  Fill fill = {114, 114, 114};
  bool antialias = true;
  bool scale_up = true;  ///< Without it, an image that fits already is only padded.
  bool center = true;    ///< Without it, the image lies at the top left.
};

/// Resizes the image to fit `size`, keeping its aspect ratio, and pads it to that size.
class Letterbox final : public SceneOp {
 public:
  explicit Letterbox(Size size, const LetterboxOptions& options = {});

  void run(Scene& scene, Rng& rng) const override;
  std::optional<Size> output_size(std::optional<Size> /*input*/) const override { return size_; }
  Work work() const override { return Work::kResize; }
  std::string describe() const override;

 private:
  Size size_;
  LetterboxOptions options_;
};

struct PadToLargestOptions {
  int multiple = 32;  ///< The batch's height and width are rounded up to this.
  /// After Normalize, images can be filled only with 0, which is then the value and not the level.
  Fill fill = 0;
};

/// Lets images of differing sizes share a batch. It pads them and their masks at the bottom and the
/// right, to the batch's largest height and width. For each image field, the batch gains
/// `<name>_size`: int64 of shape (rows, 2), with the true heights and widths. Only Normalize may
/// follow it.
class PadToLargest final : public Op {
 public:
  explicit PadToLargest(const PadToLargestOptions& options = {});

  const PadToLargestOptions& options() const { return options_; }
  std::string describe() const override;

 private:
  PadToLargestOptions options_;
};

}  // namespace feedline
