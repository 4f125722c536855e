#include "feedline/ops/albumentations/geometry.h"

#include <algorithm>

#include "core/arithmetic.h"
#include "feedline/error.h"
#include "ops/albumentations/common.h"
#include "ops/arguments.h"
#include "ops/moves.h"

namespace feedline {
namespace albumentations {
namespace {

std::string optional_text(std::optional<int> number) {
  return number ? concat(*number) : "None";
}

/// The window of size `padded` that has the image at `position`.
Rect padded_window(Size image, Size padded, Position position, Rng& rng) {
  const int rows = padded.height - image.height;
  const int columns = padded.width - image.width;
  const auto with_margins = [&](std::int64_t top, std::int64_t left) {
    return Rect{static_cast<int>(-top), static_cast<int>(-left), padded.height, padded.width};
  };
  switch (position) {
    case Position::kCenter: return with_margins(rows / 2, columns / 2);
    case Position::kTopLeft: return with_margins(0, 0);
    case Position::kTopRight: return with_margins(0, columns);
    case Position::kBottomLeft: return with_margins(rows, 0);
    case Position::kBottomRight: return with_margins(rows, columns);
    case Position::kRandom: break;
  }
  const std::int64_t top = rng.integer(0, rows);
  return with_margins(top, rng.integer(0, columns));
}

void swap_axes(Scene& scene) {
  const Size size = scene.size();
  scene.apply(Warp{.to_input = {0, 1, 0, 1, 0, 0, 0, 0, 1}, .size = {size.width, size.height}});
}

}  // namespace

Spelling spelling(Position /*tag*/) {
  static constexpr std::array<std::string_view, 6> kNames = {
      "center", "top_left", "top_right", "bottom_left", "bottom_right", "random"};
  return {"position", kNames};
}

PadIfNeeded::PadIfNeeded(const PadIfNeededOptions& options)
    : AlbumentationsOp("PadIfNeeded", options.p), options_(options) {
  const auto check = [&](const char* side, std::optional<int> least, std::optional<int> divisor) {
    const std::string least_name = concat("min_", side);
    const std::string divisor_name = concat("pad_", side, "_divisor");
    if (least.has_value() == divisor.has_value()) {
      throw ConfigError(concat(name(), ": set one of ", least_name, " and ", divisor_name,
                               ", and make the other None"));
    }
    check_side(name(), least ? least_name : divisor_name, least ? *least : *divisor);
  };
  check("height", options.min_height, options.pad_height_divisor);
  check("width", options.min_width, options.pad_width_divisor);
  check_fill(name(), to_fill(options.fill));
}

void PadIfNeeded::change(Scene& scene, Rng& rng) const {
  const Size size = scene.size();
  scene.apply(padded_view(padded_window(size, *changed_size(size), options_.position, rng),
                          to_fill(options_.fill, options_.fill_mask), options_.border_mode));
}

std::optional<Size> PadIfNeeded::changed_size(std::optional<Size> input) const {
  if (!input) return {};
  const auto padded = [](int side, std::optional<int> least, std::optional<int> divisor) {
    return least ? std::max(side, *least) : round_up(side, *divisor);
  };
  return Size(padded(input->height, options_.min_height, options_.pad_height_divisor),
              padded(input->width, options_.min_width, options_.pad_width_divisor));
}

std::string PadIfNeeded::arguments() const {
  const auto divisor = [](const char* side, std::optional<int> number) {
    return number ? concat(", pad_", side, "_divisor=", *number) : "";
  };
  return concat(optional_text(options_.min_height), ", ", optional_text(options_.min_width),
                divisor("height", options_.pad_height_divisor),
                divisor("width", options_.pad_width_divisor), ", position=\"",
                options_.position.name(), "\", ",
                describe_border(options_.border_mode, options_.fill, options_.fill_mask));
}

CenterCrop::CenterCrop(int height, int width, const CenterCropOptions& options)
    : AlbumentationsOp("CenterCrop", options.p), size_(height, width), options_(options) {
  check_side(name(), "height", height);
  check_side(name(), "width", width);
  check_size(name(), size_);
  check_fill(name(), to_fill(options.fill));
}

void CenterCrop::change(Scene& scene, Rng& rng) const {
  const Size input = scene.size();
  const Size padded(std::max(input.height, size_.height), std::max(input.width, size_.width));
  if (padded != input && !options_.pad_if_needed) {
    throw DataError(concat("CenterCrop needs ", to_text(size_),
                           " as (height, width), and this image has ", to_text(input),
                           ". Pass pad_if_needed=True, or resize first"));
  }
  const Rect whole = padded_window(input, padded, options_.pad_position, rng);
  const Rect window = {whole.top + (padded.height - size_.height) / 2,
                       whole.left + (padded.width - size_.width) / 2, size_.height, size_.width};
  scene.apply(
      padded_view(window, to_fill(options_.fill, options_.fill_mask), options_.border_mode));
}

std::string CenterCrop::arguments() const {
  std::string size = concat(size_.height, ", ", size_.width);
  if (!options_.pad_if_needed) return size;
  return concat(size, ", pad_if_needed=True, pad_position=\"", options_.pad_position.name(), "\", ",
                describe_border(options_.border_mode, options_.fill, options_.fill_mask));
}

void RandomRotate90::change(Scene& scene, Rng& rng) const {
  const std::int64_t turns = rng.integer(0, 3);
  View flipped = View::whole(scene.size());
  flipped.flip_horizontal = turns == 1 || turns == 2;
  flipped.flip_vertical = turns >= 2;
  scene.apply(flipped);
  if (turns % 2 == 1) swap_axes(scene);
}

std::optional<Size> RandomRotate90::changed_size(std::optional<Size> input) const {
  return input && input->height == input->width ? input : std::nullopt;
}

void Transpose::change(Scene& scene, Rng& /*rng*/) const {
  swap_axes(scene);
}

std::optional<Size> Transpose::changed_size(std::optional<Size> input) const {
  if (!input) return {};
  return Size(input->width, input->height);
}

}  // namespace albumentations

detail::MaxSizeOp::MaxSizeOp(bool fits_inside, const albumentations::MaxSizeOptions& options)
    : AlbumentationsOp(fits_inside ? "LongestMaxSize" : "SmallestMaxSize", options.p),
      fits_inside_(fits_inside),
      options_(options) {
  const auto [height, width] = options.max_size_hw;
  if (options.max_size.empty() == (!height && !width)) {
    throw ConfigError(concat(name(), ": set one of max_size and max_size_hw"));
  }
  for (const int side : options.max_size) check_side(name(), "max_size", side);
  for (const auto side : options.max_size_hw) check_side(name(), "max_size_hw", side.value_or(1));
}

void detail::MaxSizeOp::change(Scene& scene, Rng& rng) const {
  auto target = options_.max_size_hw;
  const std::vector<int>& sides = options_.max_size;
  if (!sides.empty()) target.fill(sides[rng.integer(0, std::ssize(sides) - 1)]);
  const Size input = scene.size();
  scene.apply(resized_view(input, resized(input, target), {options_.interpolation, false}));
}

std::optional<Size> detail::MaxSizeOp::changed_size(std::optional<Size> input) const {
  const std::vector<int>& sides = options_.max_size;
  if (!input || sides.size() > 1) return {};
  return sides.empty() ? resized(*input, options_.max_size_hw)
                       : resized(*input, {sides[0], sides[0]});
}

Size detail::MaxSizeOp::resized(Size input, std::array<std::optional<int>, 2> target) const {
  const double free = fits_inside_ ? kUnbounded : 0;
  const double down = target[0] ? static_cast<double>(*target[0]) / input.height : free;
  const double across = target[1] ? static_cast<double>(*target[1]) / input.width : free;
  const double scale = fits_inside_ ? std::min(down, across) : std::max(down, across);
  return whole_size(name(), round_half_even(input.height * scale),
                    round_half_even(input.width * scale));
}

std::string detail::MaxSizeOp::arguments() const {
  using albumentations::optional_text;
  const auto [height, width] = options_.max_size_hw;
  std::string size = join(options_.max_size);
  if (options_.max_size.size() > 1) size = concat("[", size, "]");
  if (size.empty()) {
    size = concat("max_size_hw=(", optional_text(height), ", ", optional_text(width), ")");
  }
  return concat(size, ", ", describe_filter(options_.interpolation));
}

}  // namespace feedline
