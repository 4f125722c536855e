#include <algorithm>
#include <cmath>

#include "feedline/ops/geometry.h"
#include "ops/arguments.h"

namespace feedline {
namespace {

constexpr int kTries = 10;

void check_bounds(const char* name, std::array<double, 2> bounds, bool may_start_at_zero) {
  const auto [low, high] = bounds;
  if ((low > 0 || (may_start_at_zero && low == 0)) && low <= high && high > 0 &&
      std::isfinite(high)) {
    return;
  }
  throw ConfigError(concat("RandomResizedCrop: ", name,
                           " must be (low, high), positive and in that order, not (", join(bounds),
                           ")"));
}

}  // namespace

RandomResizedCrop::RandomResizedCrop(Size size, const RandomResizedCropOptions& options)
    : size_(checked_size("RandomResizedCrop", size)), options_(options) {
  check_bounds("scale", options.scale, true);
  check_bounds("ratio", options.ratio, false);
}

View RandomResizedCrop::view(Size input, Rng& rng) const {
  return {.window = draw_window(input, rng),
          .size = size_,
          .filter = {options_.interpolation, options_.antialias}};
}

Rect RandomResizedCrop::draw_window(Size input, Rng& rng) const {
  const auto [least_ratio, most_ratio] = options_.ratio;
  const double area = static_cast<double>(input.height) * input.width;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    const double crop_area = area * rng.uniform(options_.scale[0], options_.scale[1]);
    const double ratio = std::exp(rng.uniform(std::log(least_ratio), std::log(most_ratio)));
    const double width = round_half_even(std::sqrt(crop_area * ratio));
    const double height = round_half_even(std::sqrt(crop_area / ratio));
    if (width >= 1 && width <= input.width && height >= 1 && height <= input.height) {
      Rect window = {0, 0, static_cast<int>(height), static_cast<int>(width)};
      window.top = static_cast<int>(rng.integer(0, input.height - window.height));
      window.left = static_cast<int>(rng.integer(0, input.width - window.width));
      return window;
    }
  }

  // The largest central crop of an allowed ratio.
  Size size = input;
  const double ratio = static_cast<double>(input.width) / input.height;
  if (ratio < least_ratio) {
    size.height = std::max(1, static_cast<int>(round_half_even(input.width / least_ratio)));
  } else if (ratio > most_ratio) {
    size.width = std::max(1, static_cast<int>(round_half_even(input.height * most_ratio)));
  }
  return {(input.height - size.height) / 2, (input.width - size.width) / 2, size.height,
          size.width};
}

std::string RandomResizedCrop::describe() const {
  return concat("RandomResizedCrop(", to_text(size_), ", scale=(", join(options_.scale),
                "), ratio=(", join(options_.ratio), "), ",
                describe_filter(options_.interpolation, options_.antialias), ")");
}

}  // namespace feedline
