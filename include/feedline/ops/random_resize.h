// Ops that resize the whole image to a random size, and keep its aspect ratio. For a batch of more
// than one row, PadToLargest or an op that fixes the size must follow.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "feedline/op.h"
#include "feedline/ops/width_height.h"

namespace feedline {

struct RandomResizeOptions {
  Choice<Interpolation> interpolation = Interpolation::kBilinear;
  bool antialias = true;
};

/// Draws the short side from `min_size` up to, but not including, `max_size`.
class RandomResize final : public GeometricOp {
 public:
  RandomResize(int min_size, int max_size, const RandomResizeOptions& options = {});

  View view(Size input, Rng& rng) const override;
  bool draws_size() const override { return max_size_ - min_size_ > 1; }
  std::string describe() const override;

 private:
  int min_size_;
  int max_size_;
  RandomResizeOptions options_;
};

struct RandomShortestSizeOptions {
  std::optional<int> max_size = {};  ///< A cap on the long side.
  Choice<Interpolation> interpolation = Interpolation::kBilinear;
  bool antialias = true;
};

/// Picks the short side from a list.
class RandomShortestSize final : public GeometricOp {
 public:
  explicit RandomShortestSize(std::vector<int> min_size,
                              const RandomShortestSizeOptions& options = {});
  explicit RandomShortestSize(int min_size, const RandomShortestSizeOptions& options = {})
      : RandomShortestSize(std::vector{min_size}, options) {}

  View view(Size input, Rng& rng) const override;
  bool draws_size() const override { return short_sides_.size() > 1; }
  std::string describe() const override;

 private:
  std::vector<int> short_sides_;
  RandomShortestSizeOptions options_;
};

struct ScaleJitterOptions {
  std::array<double, 2> scale_range = {0.1, 2.0};
  Choice<Interpolation> interpolation = Interpolation::kBilinear;
  bool antialias = true;
};

/// Resizes the image to fit `target_size` times a random scale.
class ScaleJitter final : public GeometricOp {
 public:
  explicit ScaleJitter(WidthHeight target_size, const ScaleJitterOptions& options = {});

  View view(Size input, Rng& rng) const override;
  bool draws_size() const override { return options_.scale_range[0] < options_.scale_range[1]; }
  std::string describe() const override;

 private:
  WidthHeight target_;
  ScaleJitterOptions options_;
};

}  // namespace feedline
