#include <algorithm>
#include <cmath>
#include <limits>

#include "core/text.h"
#include "feedline/error.h"
#include "feedline/ops/mixing.h"
#include "ops/checks.h"
#include "ops/draws.h"
#include "ops/moves.h"

namespace feedline {
namespace {

constexpr int kTries = 10;

std::string value_text(const ErasingValue& value) {
  if (!value.numbers) return "\"random\"";
  const auto [red, green, blue] = *value.numbers;
  return red == green && red == blue ? concat(red) : concat("(", join(*value.numbers), ")");
}

}  // namespace

void ErasingValue::expect_random(std::string_view word) {
  if (word == "random") return;
  throw ConfigError(
      concat(R"(RandomErasing: value must be one number, three, or "random", not ")", word, "\""));
}

RandomErasing::RandomErasing(double p, const RandomErasingOptions& options)
    : p_(p), options_(options) {
  constexpr std::string_view kName = "RandomErasing";
  constexpr double kLargest = std::numeric_limits<float>::max();
  check_probability(kName, p);
  check_bounds(kName, "scale", options.scale, {0, 1});
  check_bounds(kName, "ratio", options.ratio, kAspectRatios);
  for (const double number : options.value.numbers.value_or(std::array<double, 3>{})) {
    check_within(kName, "value", number, {-kLargest, kLargest});
  }
}

std::optional<Patch> RandomErasing::patch(Size image, Rng& rng) const {
  const std::optional<Rect> area = rng.chance(p_) ? draw_area(image, rng) : std::nullopt;
  if (!area) return std::nullopt;
  if (!options_.value.numbers) return Patch{.area = *area, .noise_key = rng.bits()};
  Patch patch = {*area};
  std::copy_n(options_.value.numbers->begin(), patch.value.size(), patch.value.begin());
  return patch;
}

std::optional<Rect> RandomErasing::draw_area(Size image, Rng& rng) const {
  const double whole = static_cast<double>(image.height) * image.width;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    const double pixels = whole * draw(options_.scale, rng);
    const double tallness = draw_ratio(options_.ratio, rng);
    const double height = round_half_even(std::sqrt(pixels * tallness));
    const double width = round_half_even(std::sqrt(pixels / tallness));
    if (height < image.height && width < image.width) {
      if (height == 0 || width == 0) break;
      return draw_place({static_cast<int>(height), static_cast<int>(width)}, image, rng);
    }
  }
  return std::nullopt;
}

std::string RandomErasing::describe() const {
  return concat("RandomErasing(p=", p_, ", scale=(", join(options_.scale), "), ratio=(",
                join(options_.ratio), "), value=", value_text(options_.value), ")");
}

}  // namespace feedline
