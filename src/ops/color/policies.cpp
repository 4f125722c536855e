#include "feedline/ops/policies.h"

#include "core/text.h"
#include "ops/arguments.h"
#include "ops/color/learnt_policies.h"
#include "ops/color/policy_changes.h"

namespace feedline {
namespace {

constexpr int kMostOps = 1000;  // Far beyond any real use. Many more would seem to hang.

Change draw_change(Rng& rng) {
  return static_cast<Change>(rng.integer(0, static_cast<int>(Change::kInvert) - 1));
}

std::string describe_warps(Choice<Interpolation> interpolation, const Fill& fill) {
  return concat(describe_filter(interpolation), ", ", describe_fill(fill));
}

}  // namespace

RandAugment::RandAugment(const RandAugmentOptions& options) : options_(options) {
  const int bins = options.num_magnitude_bins;
  check_within("RandAugment", "num_ops", options.num_ops, {0, kMostOps});
  check_within("RandAugment", "num_magnitude_bins", bins, {2, kUnbounded});
  check_within("RandAugment", "magnitude", options.magnitude, {0, bins - 1.0});
  check_fill("RandAugment", options.fill);
}

void RandAugment::run(Scene& scene, Rng& rng) const {
  const ChangeSpace space = {kStandardReach, options_.num_magnitude_bins, options_.interpolation,
                             options_.fill};
  for (int step = 0; step < options_.num_ops; ++step) {
    space.apply(draw_change(rng), options_.magnitude, scene, rng);
  }
}

std::string RandAugment::describe() const {
  return concat("RandAugment(num_ops=", options_.num_ops, ", magnitude=", options_.magnitude,
                ", num_magnitude_bins=", options_.num_magnitude_bins, ", ",
                describe_warps(options_.interpolation, options_.fill), ")");
}

TrivialAugmentWide::TrivialAugmentWide(const TrivialAugmentWideOptions& options)
    : options_(options) {
  check_within("TrivialAugmentWide", "num_magnitude_bins", options.num_magnitude_bins,
               {2, kUnbounded});
  check_fill("TrivialAugmentWide", options.fill);
}

void TrivialAugmentWide::run(Scene& scene, Rng& rng) const {
  const ChangeSpace space = {kWideReach, options_.num_magnitude_bins, options_.interpolation,
                             options_.fill};
  const Change change = draw_change(rng);
  space.apply(change, static_cast<int>(rng.integer(0, space.bins - 1)), scene, rng);
}

std::string TrivialAugmentWide::describe() const {
  return concat("TrivialAugmentWide(num_magnitude_bins=", options_.num_magnitude_bins, ", ",
                describe_warps(options_.interpolation, options_.fill), ")");
}

Spelling spelling(AutoAugmentPolicy /*tag*/) {
  static constexpr std::array<std::string_view, 3> kNames = {"imagenet", "cifar10", "svhn"};
  return {"policy", kNames};
}

AutoAugment::AutoAugment(const AutoAugmentOptions& options) : options_(options) {
  check_fill("AutoAugment", options.fill);
}

void AutoAugment::run(Scene& scene, Rng& rng) const {
  const ChangeSpace space = {kStandardReach, kLearntBins, options_.interpolation, options_.fill};
  const LearntPolicy& policy = learnt_policy(options_.policy);
  for (const LearntStep& step : policy[rng.integer(0, policy.size() - 1)]) {
    if (rng.chance(step.p)) space.apply(step.change, step.bin, scene, rng);
  }
}

std::string AutoAugment::describe() const {
  return concat("AutoAugment(policy=\"", options_.policy.name(), "\", ",
                describe_warps(options_.interpolation, options_.fill), ")");
}

}  // namespace feedline
