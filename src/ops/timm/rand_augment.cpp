// Each change takes a level, which is the magnitude over 10. Saved runs replay only while the
// lists and the order of the draws stay as they are.
#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "core/text.h"
#include "feedline/ops/timm.h"
#include "ops/affine.h"
#include "ops/arguments.h"
#include "ops/color/adjust.h"
#include "ops/moves.h"

namespace feedline {
namespace {

enum class Step : std::uint8_t {
  kAutoContrast,
  kEqualize,
  kInvert,
  kRotate,
  kPosterize,
  kSolarize,
  kSolarizeAdd,
  kColor,
  kContrast,
  kBrightness,
  kSharpness,
  kShearX,
  kShearY,
  kTranslateX,
  kTranslateY,
  kDesaturate,
  kBlur,
};

struct WeightedStep {
  Step step;
  int weight = 1;
};

std::span<const WeightedStep> steps_of(TimmChanges changes) {
  using enum Step;
  static constexpr auto kUsual = std::to_array<WeightedStep>({
      {kAutoContrast},
      {kEqualize},
      {kInvert},
      {kRotate},
      {kPosterize},
      {kSolarize},
      {kSolarizeAdd},
      {kColor},
      {kContrast},
      {kBrightness},
      {kSharpness},
      {kShearX},
      {kShearY},
      {kTranslateX},
      {kTranslateY},
  });
  static constexpr auto kThree = std::to_array<WeightedStep>({{kSolarize}, {kDesaturate}, {kBlur}});
  static constexpr auto kMostlyThree = std::to_array<WeightedStep>({
      {kSolarize, 6},
      {kDesaturate, 6},
      {kBlur, 6},
      {kRotate, 3},
      {kShearX, 2},
      {kShearY, 2},
      {kPosterize},
      {kAutoContrast},
      {kColor},
      {kSharpness},
      {kContrast},
      {kBrightness},
      {kEqualize},
      {kInvert},
  });
  static constexpr auto kMostlyWarps = std::to_array<WeightedStep>({
      {kRotate, 60},
      {kShearX, 40},
      {kShearY, 40},
      {kTranslateX, 20},
      {kTranslateY, 20},
      {kColor, 5},
      {kSharpness, 5},
      {kAutoContrast, 5},
      {kSolarize},
      {kSolarizeAdd},
      {kContrast},
      {kBrightness},
      {kEqualize},
      {kPosterize},
      {kInvert},
  });
  switch (changes) {
    case TimmChanges::k3A: return kThree;
    case TimmChanges::k3AWeighted: return kMostlyThree;
    case TimmChanges::kWeights: return kMostlyWarps;
    default: return kUsual;
  }
}

/// timm draws from its weighted lists without replacement.
bool draws_each_once(TimmChanges changes) {
  return changes == TimmChanges::k3AWeighted || changes == TimmChanges::kWeights;
}

/// A position in `steps` whose bit in `used` is clear.
std::size_t draw_step(std::span<const WeightedStep> steps, std::uint32_t used, Rng& rng) {
  const auto weight = [&](std::size_t at) { return (used >> at & 1U) != 0 ? 0 : steps[at].weight; };
  int total = 0;
  for (std::size_t at = 0; at < steps.size(); ++at) total += weight(at);
  std::size_t at = 0;
  for (std::int64_t left = rng.integer(0, total - 1); left >= weight(at); ++at) left -= weight(at);
  return at;
}

double draw_level(const TimmRandAugmentOptions& options, Rng& rng) {
  const double magnitude = std::isinf(options.magnitude_std)
                               ? rng.uniform(0, options.magnitude)
                               : options.magnitude + options.magnitude_std * rng.normal();
  return std::clamp(magnitude, 0.0, options.magnitude_max) / 10;
}

void make_step(Step step, const TimmRandAugmentOptions& options, Scene& scene, Rng& rng) {
  const double level = draw_level(options, rng);
  const double either_way = rng.chance(0.5) ? -level : level;
  const Interpolation filter = options.interpolation.value_or(
      rng.chance(0.5) ? Interpolation::kBilinear : Interpolation::kBicubic);

  const bool increases = options.changes != TimmChanges::kPlain;
  const auto factor =
      static_cast<float>(increases ? std::max(0.1, 1 + either_way * 0.9) : level * 1.8 + 0.1);
  const auto part_of = [&](int most) { return static_cast<int>(level * most); };
  const auto falling = [&](int most) { return increases ? most - part_of(most) : part_of(most); };
  const Size size = scene.size();
  const auto warp = [&](const Matrix& to_input) {
    if (level == 0) return;
    scene.apply(Warp{to_input, size, filter, color_of(options.fill), options.fill.mask});
  };
  const double slope = either_way * 0.3;
  const double shift = either_way * 0.45;
  const double up_to_one = std::min(level, 1.0);

  switch (step) {
    case Step::kAutoContrast: return autocontrast(scene);
    case Step::kEqualize: return equalize(scene);
    case Step::kInvert: return invert(scene);
    case Step::kRotate:
      return warp(rotation_warp(size, {.angle = either_way * 30}, filter, options.fill).to_input);
    case Step::kPosterize: return posterize(scene, std::clamp(falling(4), 0, 8));
    case Step::kSolarize: return solarize(scene, falling(256));
    case Step::kSolarizeAdd: return lift_dark_levels(scene, std::min(part_of(110), 128));
    case Step::kColor: return enhance_color(scene, factor);
    case Step::kContrast: return enhance_contrast(scene, factor);
    case Step::kBrightness: return enhance_brightness(scene, factor);
    case Step::kSharpness: return enhance_sharpness(scene, factor);
    case Step::kShearX: return warp({1, slope, 0, 0, 1, 0, 0, 0, 1});
    case Step::kShearY: return warp({1, 0, 0, slope, 1, 0, 0, 0, 1});
    case Step::kTranslateX: return warp({1, 0, shift * size.width, 0, 1, 0, 0, 0, 1});
    case Step::kTranslateY: return warp({1, 0, 0, 0, 1, shift * size.height, 0, 0, 1});
    case Step::kDesaturate: return enhance_color(scene, static_cast<float>(0.5 - up_to_one / 2));
    case Step::kBlur: {
      const auto radius = static_cast<float>(0.1 + 1.9 * up_to_one);
      return blur_as_pillow(scene, radius, radius);
    }
  }
}

}  // namespace

Spelling spelling(TimmChanges /*tag*/) {
  static constexpr std::array<std::string_view, 5> kNames = {"plain", "increasing", "3a", "3aw",
                                                             "weights"};
  return {"changes", kNames};
}

TimmRandAugment::TimmRandAugment(const TimmRandAugmentOptions& options) : options_(options) {
  constexpr std::string_view kName = "TimmRandAugment";
  constexpr Bounds kMagnitudes = {0, 100};
  const auto listed = static_cast<double>(steps_of(options.changes).size());
  check_within(kName, "num_ops", options.num_ops,
               {0, draws_each_once(options.changes) ? listed : 1000});
  check_within(kName, "magnitude", options.magnitude, kMagnitudes);
  check_within(kName, "magnitude_std", options.magnitude_std, {0, kUnbounded});
  check_within(kName, "magnitude_max", options.magnitude_max, kMagnitudes);
  check_probability(kName, options.p);
  if (options.interpolation) check_warp_filter(kName, *options.interpolation);
  check_fill(kName, options.fill);
}

void TimmRandAugment::run(Scene& scene, Rng& rng) const {
  const std::span<const WeightedStep> steps = steps_of(options_.changes);
  std::uint32_t used = 0;
  for (int made = 0; made < options_.num_ops; ++made) {
    const std::size_t drawn = draw_step(steps, used, rng);
    if (draws_each_once(options_.changes)) used |= 1U << drawn;
    if (rng.chance(options_.p)) make_step(steps[drawn].step, options_, scene, rng);
  }
}

std::string TimmRandAugment::describe() const {
  const double noise = options_.magnitude_std;
  return concat("TimmRandAugment(num_ops=", options_.num_ops, ", magnitude=", options_.magnitude,
                ", magnitude_std=", std::isinf(noise) ? R"(float("inf"))" : concat(noise),
                ", magnitude_max=", options_.magnitude_max, ", p=", options_.p, ", changes=\"",
                options_.changes.name(), "\", ",
                options_.interpolation ? describe_filter(*options_.interpolation) + ", " : "",
                describe_fill(options_.fill), ")");
}

}  // namespace feedline
