// timm's augmentations, where they differ from torchvision's.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "feedline/op.h"
#include "feedline/ops/fill.h"

namespace feedline {

/// timm's lists of changes. "increasing" is its `inc1`; "3a", "3aw" and "weights" follow its `t`.
enum class TimmChanges : std::uint8_t { kPlain, kIncreasing, k3A, k3AWeighted, kWeights };
Spelling spelling(TimmChanges);

struct TimmRandAugmentOptions {
  int num_ops = 2;
  double magnitude = 10;  ///< Full strength is 10.
  /// Of normal noise on each change's magnitude. Infinity draws it uniformly, up to `magnitude`.
  double magnitude_std = 0;
  double magnitude_max = 10;
  double p = 0.5;  ///< Of making each change that is drawn.
  Choice<TimmChanges> changes = TimmChanges::kPlain;
  /// If absent, each warp draws bilinear or bicubic.
  std::optional<Choice<Interpolation>> interpolation = {};
  Fill fill = {128, 128, 128};
};

/// Draws `num_ops` changes, and makes each with probability `p`. Masks and boxes follow its warps.
class TimmRandAugment final : public SceneOp {
 public:
  explicit TimmRandAugment(const TimmRandAugmentOptions& options = {});

  void run(Scene& scene, Rng& rng) const override;
  std::optional<Size> output_size(std::optional<Size> input) const override { return input; }
  std::string describe() const override;

 private:
  TimmRandAugmentOptions options_;
};

/// Zeros, one standard normal colour for each rectangle, or one for each pixel.
enum class ErasingMode : std::uint8_t { kConst, kRand, kPixel };
Spelling spelling(ErasingMode);

struct TimmRandomErasingOptions {
  Choice<ErasingMode> mode = ErasingMode::kConst;
  std::array<int, 2> count = {1, 1};  ///< Bounds on the number of rectangles, both included.
  /// Bounds on a rectangle's share of the area, which is then divided by their number.
  std::array<double, 2> scale = {0.02, 1.0 / 3};
  std::array<double, 2> ratio = {0.3, 1 / 0.3};  ///< Bounds on its height over its width.
};

/// With probability `p`, overwrites some random rectangles. It is meant to follow Normalize.
class TimmRandomErasing final : public ChoiceOp {
 public:
  explicit TimmRandomErasing(double p = 0.5, const TimmRandomErasingOptions& options = {});

  const std::vector<std::vector<AnyOp>>& alternatives() const override { return alternatives_; }
  std::size_t choose(Rng& rng) const override;
  std::string describe() const override;

 private:
  double p_;
  TimmRandomErasingOptions options_;
  std::vector<std::vector<AnyOp>> alternatives_;  // None, and then a list for each count.
};

}  // namespace feedline
