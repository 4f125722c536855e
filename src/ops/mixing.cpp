#include "feedline/ops/mixing.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/text.h"
#include "feedline/error.h"

namespace feedline {
namespace {

/// Where a span of `reach` to either side of `centre` starts, and how much of it is in the image.
std::pair<int, int> clipped_span(std::int64_t centre, double reach, int side) {
  const auto half = static_cast<std::int64_t>(reach * side);
  const std::int64_t first = std::max<std::int64_t>(centre - half, 0);
  return {first, std::min<std::int64_t>(centre + half, side) - first};
}

}  // namespace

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
