// The tables of Cubuk et al., "AutoAugment: Learning Augmentation Strategies from Data" (2019), as
// torchvision has them.
#pragma once

#include <array>

#include "feedline/ops/policies.h"
#include "ops/color/policy_changes.h"

namespace feedline {

inline constexpr int kLearntBins = 10;

struct LearntStep {
  Change change;
  double p;
  int bin = 0;  ///< Some changes have no strength.
};
using LearntPolicy = std::array<std::array<LearntStep, 2>, 25>;

const LearntPolicy& learnt_policy(AutoAugmentPolicy policy);

}  // namespace feedline
