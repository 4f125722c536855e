#include "feedline/ops/random_resize.h"

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "feedline/error.h"
#include "ops/arguments.h"
#include "ops/draws.h"
#include "ops/moves.h"

namespace feedline {

RandomResize::RandomResize(int min_size, int max_size, const RandomResizeOptions& options)
    : min_size_(min_size), max_size_(max_size), options_(options) {
  check_side("RandomResize", "min_size", min_size);
  if (max_size <= min_size) {
    throw ConfigError(concat("RandomResize: max_size, which is never drawn, must be greater than ",
                             "min_size, ", min_size, ", not ", max_size));
  }
}

View RandomResize::view(Size input, Rng& rng) const {
  const auto side = static_cast<double>(rng.integer(min_size_, max_size_ - 1));
  const int shorter = std::min(input.height, input.width);
  const Size size =
      whole_size("RandomResize", side * input.height / shorter, side * input.width / shorter);
  return resized_view(input, size, {options_.interpolation, options_.antialias});
}

std::string RandomResize::describe() const {
  return concat("RandomResize(", min_size_, ", ", max_size_, ", ",
                describe_filter(options_.interpolation, options_.antialias), ")");
}

RandomShortestSize::RandomShortestSize(std::vector<int> min_size,
                                       const RandomShortestSizeOptions& options)
    : short_sides_(std::move(min_size)), options_(options) {
  if (short_sides_.empty()) throw ConfigError("RandomShortestSize: min_size must not be empty");
  for (const int side : short_sides_) check_side("RandomShortestSize", "min_size", side);
  if (options.max_size) check_side("RandomShortestSize", "max_size", *options.max_size);
}

View RandomShortestSize::view(Size input, Rng& rng) const {
  const auto [shorter, longer] = std::minmax(input.height, input.width);
  const double side = short_sides_[rng.integer(0, std::ssize(short_sides_) - 1)];
  double ratio = side / shorter;
  if (options_.max_size) ratio = std::min(ratio, static_cast<double>(*options_.max_size) / longer);
  const Size size = whole_size("RandomShortestSize", input.height * ratio, input.width * ratio);
  return resized_view(input, size, {options_.interpolation, options_.antialias});
}

std::string RandomShortestSize::describe() const {
  return concat("RandomShortestSize([", join(short_sides_), "], ",
                options_.max_size ? concat("max_size=", *options_.max_size, ", ") : "",
                describe_filter(options_.interpolation, options_.antialias), ")");
}

ScaleJitter::ScaleJitter(WidthHeight target_size, const ScaleJitterOptions& options)
    : target_(target_size), options_(options) {
  check_side("ScaleJitter", "target_size", target_size.width);
  check_side("ScaleJitter", "target_size", target_size.height);
  check_bounds("ScaleJitter", "scale_range", options.scale_range, {0, kLargestScale});
}

View ScaleJitter::view(Size input, Rng& rng) const {
  const double fit = std::min(static_cast<double>(target_.height) / input.height,
                              static_cast<double>(target_.width) / input.width);
  const double scale = draw(options_.scale_range, rng);
  // In float, like torchvision, so that a side which should be whole falls the same way.
  const float ratio = static_cast<float>(fit) * static_cast<float>(scale);
  const Size size = whole_size("ScaleJitter", input.height * ratio, input.width * ratio);
  return resized_view(input, size, {options_.interpolation, options_.antialias});
}

std::string ScaleJitter::describe() const {
  return concat("ScaleJitter((", target_.width, ", ", target_.height, "), scale_range=(",
                join(options_.scale_range), "), ",
                describe_filter(options_.interpolation, options_.antialias), ")");
}

}  // namespace feedline
