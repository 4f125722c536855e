// Augmentation policies: ops that draw a few changes of colour and geometry for each sample. Masks
// and boxes follow their shears, translations and rotations.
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

}  // namespace feedline
