#pragma once

#include <array>
#include <optional>
#include <string>

#include "feedline/op.h"
#include "feedline/ops/fill.h"
#include "feedline/ops/warps.h"

namespace feedline {

struct ObjectCropOptions {
  double padding = 1.25;                 ///< How many times as large as the box the window is.
  std::array<double, 2> scale = {1, 1};  ///< Bounds on a further factor.
  double shift = 0;       ///< How far its middle may move along each axis, as a share of that side.
  Degrees degrees = 0;    ///< Counter-clockwise.
  double rotation_p = 1;  ///< How often it is turned at all.
  Choice<Interpolation> interpolation = Interpolation::kBilinear;
  Fill fill = 0;
};

/// Cuts out one object, as top-down pose models take it, and drops all other boxes. The window has
/// the aspect of `size`, so nothing is stretched. Among several objects it draws one, and prefers
/// those that have keypoints. An image with none is shown whole.
class ObjectCrop final : public SceneOp {
 public:
  explicit ObjectCrop(Size size, const ObjectCropOptions& options = {});

  void run(Scene& scene, Rng& rng) const override;
  std::optional<Size> output_size(std::optional<Size> /*input*/) const override { return size_; }
  bool needs_boxes() const override { return true; }
  Work work() const override { return Work::kResize; }
  std::string describe() const override;

 private:
  Size size_;
  ObjectCropOptions options_;
};

}  // namespace feedline
