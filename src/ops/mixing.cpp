#include "feedline/ops/mixing.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/text.h"
#include "feedline/error.h"
#include "ops/arguments.h"
#include "ops/moves.h"

namespace feedline {
namespace {

constexpr int kTries = 10;

std::string value_text(const ErasingValue& value) {
  if (!value.numbers) return "\"random\"";
  const auto [red, green, blue] = *value.numbers;
  return red == green && red == blue ? concat(red) : concat("(", join(*value.numbers), ")");
}

/// Where a span of `reach` to either side of `centre` starts, and how much of it is in the image.
std::pair<int, int> clipped_span(std::int64_t centre, double reach, int side) {
  const auto half = static_cast<std::int64_t>(reach * side);
  const std::int64_t first = std::max<std::int64_t>(centre - half, 0);
  return {first, std::min<std::int64_t>(centre + half, side) - first};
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

detail::BetaMix::BetaMix(const char* name, MixOptions options)
    : name_(name), options_(std::move(options)) {
  // Far beyond any real use, and near enough that no draw overflows.
  if (!(options_.alpha >= 1e-30 && options_.alpha <= 1e30)) {
    throw ConfigError(concat(name, ": alpha must be a positive number, not ", options_.alpha,
                             options_.alpha == 0 ? ". For no mixing, leave the op out." : ""));
  }
  if (options_.num_classes.value_or(1) < 1) {
    throw ConfigError(concat(name, ": num_classes must be positive, not ", *options_.num_classes));
  }
}

std::string detail::BetaMix::describe() const {
  const std::string& field = options_.labels_getter;
  return concat(name_, "(alpha=", options_.alpha,
                options_.num_classes ? concat(", num_classes=", *options_.num_classes) : "",
                field == MixOptions().labels_getter ? "" : ", labels_getter=\"" + field + "\"",
                ")");
}

Mix MixUp::mix(Size /*image*/, Rng& rng) const {
  return {static_cast<float>(draw_share(rng))};
}

Mix CutMix::mix(Size image, Rng& rng) const {
  const double reach = std::sqrt(1 - draw_share(rng)) / 2;
  const auto [left, width] = clipped_span(rng.integer(0, image.width - 1), reach, image.width);
  const auto [top, height] = clipped_span(rng.integer(0, image.height - 1), reach, image.height);
  const double pasted = static_cast<double>(height) * width / image.height / image.width;
  return {static_cast<float>(1 - pasted), Rect{top, left, height, width}};
}

}  // namespace feedline
