// Ops that look at the boxes. With a source that has none, they are a ConfigError.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "feedline/op.h"

namespace feedline {

struct RandomIoUCropOptions {
  double min_scale = 0.3;  ///< Of each side.
  double max_scale = 1.0;
  double min_aspect_ratio = 0.5;
  double max_aspect_ratio = 2.0;
  /// One is drawn: the overlap that some box must have with the crop. 1 or more means no crop.
  std::vector<double> sampler_options = {0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0};
  int trials = 40;  ///< The crops to try before another overlap is drawn.
};

/// SSD's crop. A box whose centre it leaves out loses its area, for SanitizeBoundingBoxes to drop.
class RandomIoUCrop final : public SceneOp {
 public:
  explicit RandomIoUCrop(RandomIoUCropOptions options = {});

  void run(Scene& scene, Rng& rng) const override;
  bool draws_size() const override { return true; }
  bool needs_boxes() const override { return true; }
  Work work() const override { return Work::kCrop; }
  std::string describe() const override;

 private:
  std::optional<Rect> find_window(Size input, std::span<const Box> boxes, Rng& rng) const;
  std::optional<Rect> draw_window(Size input, Rng& rng) const;

  RandomIoUCropOptions options_;
};

struct SanitizeBoundingBoxesOptions {
  double min_size = 1.0;  ///< Of each side, in pixels.
  double min_area = 1.0;
  double min_visibility = 0.0;  ///< The share of its area that crops and warps must have left.
};

/// Drops each box that is too small, mostly cut off or outside the image, with the rows tied to it.
class SanitizeBoundingBoxes final : public SceneOp {
 public:
  explicit SanitizeBoundingBoxes(const SanitizeBoundingBoxesOptions& options = {});

  void run(Scene& scene, Rng& rng) const override;
  std::optional<Size> output_size(std::optional<Size> input) const override { return input; }
  bool needs_boxes() const override { return true; }
  Work work() const override { return Work::kBoxes; }
  std::string describe() const override;

 private:
  SanitizeBoundingBoxesOptions options_;
};

}  // namespace feedline
