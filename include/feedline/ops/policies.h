// Augmentation policies: ops that draw a few changes of colour and geometry for each sample. Masks
// and boxes follow their shears, translations and rotations, but for those of AugMix.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "feedline/op.h"
#include "feedline/ops/fill.h"

namespace feedline {

struct RandAugmentOptions {
  int num_ops = 2;
  int magnitude = 9;  ///< Which of the bins, from 0.
  int num_magnitude_bins = 31;
  Choice<Interpolation> interpolation = Interpolation::kNearest;
  Fill fill = 0;
};

/// Makes `num_ops` changes, each one of fourteen, at one strength.
class RandAugment final : public SceneOp {
 public:
  explicit RandAugment(const RandAugmentOptions& options = {});

  void run(Scene& scene, Rng& rng) const override;
  std::optional<Size> output_size(std::optional<Size> input) const override { return input; }
  std::string describe() const override;

 private:
  RandAugmentOptions options_;
};

struct TrivialAugmentWideOptions {
  int num_magnitude_bins = 31;
  Choice<Interpolation> interpolation = Interpolation::kNearest;
  Fill fill = 0;
};

/// Makes one of fourteen changes, at a random strength.
class TrivialAugmentWide final : public SceneOp {
 public:
  explicit TrivialAugmentWide(const TrivialAugmentWideOptions& options = {});

  void run(Scene& scene, Rng& rng) const override;
  std::optional<Size> output_size(std::optional<Size> input) const override { return input; }
  std::string describe() const override;

 private:
  TrivialAugmentWideOptions options_;
};

/// The data set on which a policy was learnt.
enum class AutoAugmentPolicy : std::uint8_t { kImageNet, kCifar10, kSvhn };
Spelling spelling(AutoAugmentPolicy);

struct AutoAugmentOptions {
  Choice<AutoAugmentPolicy> policy = AutoAugmentPolicy::kImageNet;
  Choice<Interpolation> interpolation = Interpolation::kNearest;
  Fill fill = 0;
};

/// Draws one of 25 learnt pairs of changes, and makes each of the two with its own probability.
class AutoAugment final : public SceneOp {
 public:
  explicit AutoAugment(const AutoAugmentOptions& options = {});

  void run(Scene& scene, Rng& rng) const override;
  std::optional<Size> output_size(std::optional<Size> input) const override { return input; }
  std::string describe() const override;

 private:
  AutoAugmentOptions options_;
};

struct AugMixOptions {
  int severity = 3;       ///< Strengths are drawn from the first so many of 10.
  int mixture_width = 3;  ///< The number of chains.
  int chain_depth = -1;   ///< The changes in each. If not positive, it is drawn from 1 to 3.
  double alpha = 1.0;     ///< Of the Beta and Dirichlet distributions that give the weights.
  bool all_ops = true;    ///< Whether to change brightness, colour, contrast and sharpness too.
  Choice<Interpolation> interpolation = Interpolation::kBilinear;
  Fill fill = 0;
};

/// Blends the image with the results of several random chains of changes. Masks and boxes stay as
/// they are.
class AugMix final : public SceneOp {
 public:
  explicit AugMix(const AugMixOptions& options = {});

  void run(Scene& scene, Rng& rng) const override;
  std::optional<Size> output_size(std::optional<Size> input) const override { return input; }
  std::string describe() const override;

 private:
  AugMixOptions options_;
};

}  // namespace feedline
