// torchvision's policies, and the changes that they choose among.
#include "feedline/ops/policies.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include "core/text.h"
#include "kernels/weighted_sum.h"
#include "ops/affine.h"
#include "ops/arguments.h"
#include "ops/color/adjust.h"
#include "ops/color/chain_scene.h"
#include "ops/moves.h"

namespace feedline {
namespace {

/// RandAugment and TrivialAugmentWide draw from those before kInvert.
enum class Change : std::uint8_t {
  kIdentity,
  kShearX,
  kShearY,
  kTranslateX,
  kTranslateY,
  kRotate,
  kBrightness,
  kColor,
  kContrast,
  kSharpness,
  kPosterize,
  kSolarize,
  kAutoContrast,
  kEqualize,
  kInvert,
};

/// How far the changes go in the last bin.
struct Reach {
  double shear;        ///< A slope.
  double shift_share;  ///< Of the image's side; added to `shift_pixels`.
  double shift_pixels;
  double degrees;
  double factor;  ///< Its distance from 1.
  int bits_lost;
  int bits = 8;  ///< In the first bin.
};
constexpr Reach kStandardReach = {0.3, 150.0 / 331.0, 0, 30, 0.9, 4};
constexpr Reach kWideReach = {0.99, 0, 32, 135, 0.99, 6};
constexpr Reach kMixingReach = {0.3, 1.0 / 3, 0, 30, 0.9, 4, 4};

/// What a policy's changes have in common.
struct ChangeSpace {
  Reach reach;
  int bins;  ///< At least 2.
  Interpolation interpolation;
  Fill fill;
  bool on_tensors = false;  ///< Whether to follow torchvision's tensor path, and not Pillow's.

  /// The direction is drawn, where there are two.
  void apply(Change change, int bin, Scene& scene, Rng& rng) const;
};

/// An entry of torch.linspace, which works in float32 from the nearer end. Shifts and thresholds
/// are then cut to whole numbers, so the last bit can matter.
double linspace(float first, float last, int bins, int bin) {
  const double step = (last - first) / static_cast<float>(bins - 1);
  return static_cast<float>(bin < bins / 2 ? first + step * bin : last - step * (bins - 1 - bin));
}

/// About the top left corner.
void shear(Scene& scene, const ChangeSpace& space, double across, double down) {
  if (across == 0 && down == 0) return;
  const auto degrees = [](double slope) { return std::atan(slope) * 180 / std::numbers::pi; };
  const Affine affine = {.shear = {degrees(across), degrees(down)}, .center = {{0, 0}}};
  scene.apply(affine_warp(scene.size(), affine, space.interpolation, space.fill));
}

/// A shift by whole pixels is a crop, which fuses with the crops before it.
void translate(Scene& scene, const Fill& fill, int right, int down) {
  if (right == 0 && down == 0) return;
  scene.apply(padded_view({-down, -right, scene.size().height, scene.size().width}, fill));
}

void rotate(Scene& scene, const ChangeSpace& space, double degrees) {
  if (degrees == 0) return;
  scene.apply(rotation_warp(scene.size(), {.angle = degrees}, space.interpolation, space.fill));
}

void ChangeSpace::apply(Change change, int bin, Scene& scene, Rng& rng) const {
  const double sign = rng.chance(0.5) ? -1 : 1;
  const auto amount = [&](double most) { return sign * linspace(0, most, bins, bin); };
  const auto shift = [&](int side) {
    return static_cast<int>(amount(reach.shift_share * side + reach.shift_pixels));
  };
  switch (change) {
    case Change::kIdentity: return;
    case Change::kShearX: return shear(scene, *this, amount(reach.shear), 0);
    case Change::kShearY: return shear(scene, *this, 0, amount(reach.shear));
    case Change::kTranslateX: return translate(scene, fill, shift(scene.size().width), 0);
    case Change::kTranslateY: return translate(scene, fill, 0, shift(scene.size().height));
    case Change::kRotate: return rotate(scene, *this, amount(reach.degrees));
    case Change::kBrightness: return adjust_brightness(scene, 1 + amount(reach.factor));
    case Change::kColor: return adjust_saturation(scene, 1 + amount(reach.factor));
    case Change::kContrast: return adjust_contrast(scene, 1 + amount(reach.factor));
    case Change::kSharpness: return adjust_sharpness(scene, 1 + amount(reach.factor));
    case Change::kPosterize: {
      const auto bins_per_bit = static_cast<float>((bins - 1.0) / reach.bits_lost);
      return posterize(scene, static_cast<int>(round_half_even(reach.bits - bin / bins_per_bit)));
    }
    case Change::kSolarize: {
      const double threshold = 255 * linspace(1, 0, bins, bin);
      return solarize(scene, on_tensors ? static_cast<float>(threshold) : threshold);
    }
    case Change::kAutoContrast: return autocontrast(scene);
    case Change::kEqualize: return equalize(scene);
    case Change::kInvert: return invert(scene);
  }
}

// The tables of Cubuk et al., "AutoAugment: Learning Augmentation Strategies from Data" (2019), as
// torchvision has them.
constexpr int kLearntBins = 10;

struct LearntStep {
  Change change;
  double p;
  int bin = 0;  ///< Some changes have no strength.
};
using LearntPolicy = std::array<std::array<LearntStep, 2>, 25>;

using enum Change;

constexpr LearntPolicy kImageNet = {{
    {{{kPosterize, 0.4, 8}, {kRotate, 0.6, 9}}}, {{{kSolarize, 0.6, 5}, {kAutoContrast, 0.6}}},
    {{{kEqualize, 0.8}, {kEqualize, 0.6}}},      {{{kPosterize, 0.6, 7}, {kPosterize, 0.6, 6}}},
    {{{kEqualize, 0.4}, {kSolarize, 0.2, 4}}},   {{{kEqualize, 0.4}, {kRotate, 0.8, 8}}},
    {{{kSolarize, 0.6, 3}, {kEqualize, 0.6}}},   {{{kPosterize, 0.8, 5}, {kEqualize, 1.0}}},
    {{{kRotate, 0.2, 3}, {kSolarize, 0.6, 8}}},  {{{kEqualize, 0.6}, {kPosterize, 0.4, 6}}},
    {{{kRotate, 0.8, 8}, {kColor, 0.4, 0}}},     {{{kRotate, 0.4, 9}, {kEqualize, 0.6}}},
    {{{kEqualize, 0.0}, {kEqualize, 0.8}}},      {{{kInvert, 0.6}, {kEqualize, 1.0}}},
    {{{kColor, 0.6, 4}, {kContrast, 1.0, 8}}},   {{{kRotate, 0.8, 8}, {kColor, 1.0, 2}}},
    {{{kColor, 0.8, 8}, {kSolarize, 0.8, 7}}},   {{{kSharpness, 0.4, 7}, {kInvert, 0.6}}},
    {{{kShearX, 0.6, 5}, {kEqualize, 1.0}}},     {{{kColor, 0.4, 0}, {kEqualize, 0.6}}},
    {{{kEqualize, 0.4}, {kSolarize, 0.2, 4}}},   {{{kSolarize, 0.6, 5}, {kAutoContrast, 0.6}}},
    {{{kInvert, 0.6}, {kEqualize, 1.0}}},        {{{kColor, 0.6, 4}, {kContrast, 1.0, 8}}},
    {{{kEqualize, 0.8}, {kEqualize, 0.6}}},
}};

constexpr LearntPolicy kCifar10 = {{
    {{{kInvert, 0.1}, {kContrast, 0.2, 6}}},
    {{{kRotate, 0.7, 2}, {kTranslateX, 0.3, 9}}},
    {{{kSharpness, 0.8, 1}, {kSharpness, 0.9, 3}}},
    {{{kShearY, 0.5, 8}, {kTranslateY, 0.7, 9}}},
    {{{kAutoContrast, 0.5}, {kEqualize, 0.9}}},
    {{{kShearY, 0.2, 7}, {kPosterize, 0.3, 7}}},
    {{{kColor, 0.4, 3}, {kBrightness, 0.6, 7}}},
    {{{kSharpness, 0.3, 9}, {kBrightness, 0.7, 9}}},
    {{{kEqualize, 0.6}, {kEqualize, 0.5}}},
    {{{kContrast, 0.6, 7}, {kSharpness, 0.6, 5}}},
    {{{kColor, 0.7, 7}, {kTranslateX, 0.5, 8}}},
    {{{kEqualize, 0.3}, {kAutoContrast, 0.4}}},
    {{{kTranslateY, 0.4, 3}, {kSharpness, 0.2, 6}}},
    {{{kBrightness, 0.9, 6}, {kColor, 0.2, 8}}},
    {{{kSolarize, 0.5, 2}, {kInvert, 0.0}}},
    {{{kEqualize, 0.2}, {kAutoContrast, 0.6}}},
    {{{kEqualize, 0.2}, {kEqualize, 0.6}}},
    {{{kColor, 0.9, 9}, {kEqualize, 0.6}}},
    {{{kAutoContrast, 0.8}, {kSolarize, 0.2, 8}}},
    {{{kBrightness, 0.1, 3}, {kColor, 0.7, 0}}},
    {{{kSolarize, 0.4, 5}, {kAutoContrast, 0.9}}},
    {{{kTranslateY, 0.9, 9}, {kTranslateY, 0.7, 9}}},
    {{{kAutoContrast, 0.9}, {kSolarize, 0.8, 3}}},
    {{{kEqualize, 0.8}, {kInvert, 0.1}}},
    {{{kTranslateY, 0.7, 9}, {kAutoContrast, 0.9}}},
}};

constexpr LearntPolicy kSvhn = {{
    {{{kShearX, 0.9, 4}, {kInvert, 0.2}}},          {{{kShearY, 0.9, 8}, {kInvert, 0.7}}},
    {{{kEqualize, 0.6}, {kSolarize, 0.6, 6}}},      {{{kInvert, 0.9}, {kEqualize, 0.6}}},
    {{{kEqualize, 0.6}, {kRotate, 0.9, 3}}},        {{{kShearX, 0.9, 4}, {kAutoContrast, 0.8}}},
    {{{kShearY, 0.9, 8}, {kInvert, 0.4}}},          {{{kShearY, 0.9, 5}, {kSolarize, 0.2, 6}}},
    {{{kInvert, 0.9}, {kAutoContrast, 0.8}}},       {{{kEqualize, 0.6}, {kRotate, 0.9, 3}}},
    {{{kShearX, 0.9, 4}, {kSolarize, 0.3, 3}}},     {{{kShearY, 0.8, 8}, {kInvert, 0.7}}},
    {{{kEqualize, 0.9}, {kTranslateY, 0.6, 6}}},    {{{kInvert, 0.9}, {kEqualize, 0.6}}},
    {{{kContrast, 0.3, 3}, {kRotate, 0.8, 4}}},     {{{kInvert, 0.8}, {kTranslateY, 0.0, 2}}},
    {{{kShearY, 0.7, 6}, {kSolarize, 0.4, 8}}},     {{{kInvert, 0.6}, {kRotate, 0.8, 4}}},
    {{{kShearY, 0.3, 7}, {kTranslateX, 0.9, 3}}},   {{{kShearX, 0.1, 6}, {kInvert, 0.6}}},
    {{{kSolarize, 0.7, 2}, {kTranslateY, 0.6, 7}}}, {{{kShearY, 0.8, 4}, {kInvert, 0.8}}},
    {{{kShearX, 0.7, 9}, {kTranslateY, 0.8, 3}}},   {{{kShearY, 0.8, 5}, {kAutoContrast, 0.7}}},
    {{{kShearX, 0.7, 2}, {kInvert, 0.1}}},
}};

const LearntPolicy& learnt_policy(AutoAugmentPolicy policy) {
  if (policy == AutoAugmentPolicy::kImageNet) return kImageNet;
  return policy == AutoAugmentPolicy::kCifar10 ? kCifar10 : kSvhn;
}

constexpr int kMostOps = 1000;  // Far beyond any real use. Many more would seem to hang.

Change draw_change(Rng& rng) {
  return static_cast<Change>(rng.integer(0, static_cast<int>(Change::kInvert) - 1));
}

constexpr int kMixingBins = 10;

Change draw_mixing_change(bool all_ops, Rng& rng) {
  constexpr std::array kChanges = {kShearX,    kShearY,   kTranslateX,   kTranslateY, kRotate,
                                   kPosterize, kSolarize, kAutoContrast, kEqualize,   kBrightness,
                                   kColor,     kContrast, kSharpness};
  constexpr int kEnhancements = 4;  // They come last.
  return kChanges[rng.integer(0, std::ssize(kChanges) - 1 - (all_ops ? 0 : kEnhancements))];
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
  check_warp_filter("RandAugment", options.interpolation);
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
  check_warp_filter("TrivialAugmentWide", options.interpolation);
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
  check_warp_filter("AutoAugment", options.interpolation);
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

AugMix::AugMix(const AugMixOptions& options) : options_(options) {
  check_within("AugMix", "severity", options.severity, {1, kMixingBins});
  check_within("AugMix", "mixture_width", options.mixture_width, {1, WeightedSum::kMostTerms - 1});
  check_within("AugMix", "chain_depth", options.chain_depth, {-kMostOps, kMostOps});
  check_within("AugMix", "alpha", options.alpha, {1e-30, 1e30});
  check_warp_filter("AugMix", options.interpolation);
  check_fill("AugMix", options.fill);
}

void AugMix::run(Scene& scene, Rng& rng) const {
  const ChangeSpace space = {kMixingReach, kMixingBins, options_.interpolation, options_.fill,
                             /*on_tensors=*/true};
  const double alpha = options_.alpha;
  ChainScene chain(scene);
  const Pixels input = chain.pixels();
  const std::vector<std::uint8_t> original(input.data, input.data + input.bytes());
  WeightedSum sum(original.size(), 1 + options_.mixture_width);
  double unshared = rng.beta(alpha, alpha);
  sum.add(original.data(), 1 - unshared);

  for (int later = options_.mixture_width - 1; later >= 0; --later) {
    const std::int64_t depth = options_.chain_depth > 0 ? options_.chain_depth : rng.integer(1, 3);
    for (int step = 0; step < depth; ++step) {
      const Change change = draw_mixing_change(options_.all_ops, rng);
      space.apply(change, static_cast<int>(rng.integer(0, options_.severity - 1)), chain, rng);
    }
    // Breaking off such shares in turn gives Dirichlet weights.
    const double weight = later > 0 ? unshared * rng.beta(alpha, alpha * later) : unshared;
    unshared -= weight;
    const Pixels result = chain.pixels();
    sum.add(result.data, weight);
    if (later > 0) std::ranges::copy(original, result.data);
  }
  sum.write(chain.pixels().data);
}

std::string AugMix::describe() const {
  return concat("AugMix(severity=", options_.severity, ", mixture_width=", options_.mixture_width,
                ", chain_depth=", options_.chain_depth, ", alpha=", options_.alpha,
                options_.all_ops ? ", " : ", all_ops=False, ",
                describe_warps(options_.interpolation, options_.fill), ")");
}

}  // namespace feedline
