#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "feedline/ops/geometry.h"
#include "ops/checks.h"
#include "ops/describe.h"
#include "ops/draws.h"
#include "ops/moves.h"

namespace feedline {
namespace {

constexpr int kTries = 10;

}  // namespace

RandomResizedCrop::RandomResizedCrop(Size size, const RandomResizedCropOptions& options)
    : size_(size), options_(options) {
  check_size("RandomResizedCrop", size);
  check_bounds("RandomResizedCrop", "scale", options.scale, {0, kLargestScale});
  check_bounds("RandomResizedCrop", "ratio", options.ratio, kAspectRatios);
}

View RandomResizedCrop::view(Size input, Rng& rng) const {
  return {.window = draw_window(input, rng),
          .size = size_,
          .filter = {options_.interpolation, options_.antialias}};
}

Rect RandomResizedCrop::draw_window(Size input, Rng& rng) const {
  const double area = static_cast<double>(input.height) * input.width;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    const double crop_area = area * draw(options_.scale, rng);
    const double ratio = draw_ratio(options_.ratio, rng);
    const double width = round_half_even(std::sqrt(crop_area * ratio));
    const double height = round_half_even(std::sqrt(crop_area / ratio));
    if (width >= 1 && width <= input.width && height >= 1 && height <= input.height) {
      return draw_place({static_cast<int>(height), static_cast<int>(width)}, input, rng);
    }
  }

  // The largest central crop of an allowed ratio.
  const auto [least_ratio, most_ratio] = options_.ratio;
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
