#include "feedline/ops/padding.h"

#include <algorithm>

#include "core/sample_limits.h"
#include "core/text.h"
#include "feedline/error.h"
#include "ops/arguments.h"
#include "ops/moves.h"

namespace feedline {

Pad::Pad(Padding padding, const PadOptions& options) : padding_(padding), options_(options) {
  for (const int side : sides_of(padding)) {
    check_within("Pad", "padding", side, {-kMaxSide, kMaxSide});
  }
  check_fill("Pad", options.fill);
}

View Pad::view(Size input, Rng& /*rng*/) const {
  const std::optional<Size> size = output_size(input);
  if (!size) {
    throw DataError(concat("Pad's negative padding leaves nothing of an image of ", to_text(input),
                           " as (height, width). Resize first"));
  }
  return padded_view({-padding_.top, -padding_.left, size->height, size->width}, options_.fill,
                     options_.padding_mode);
}

std::optional<Size> Pad::output_size(std::optional<Size> input) const {
  if (!input) return {};
  const Size size(input->height + padding_.top + padding_.bottom,
                  input->width + padding_.left + padding_.right);
  if (size.height < 1 || size.width < 1) return {};
  return size;
}

std::string Pad::describe() const {
  return concat("Pad((", join(sides_of(padding_)), "), ", describe_fill(options_.fill),
                ", padding_mode=\"", options_.padding_mode.name(), "\")");
}

RandomZoomOut::RandomZoomOut(const RandomZoomOutOptions& options) : options_(options) {
  check_fill("RandomZoomOut", options.fill);
  check_bounds("RandomZoomOut", "side_range", options.side_range, {1, kLargestScale});
  check_probability("RandomZoomOut", options.p);
}

View RandomZoomOut::view(Size input, Rng& rng) const {
  if (!rng.chance(options_.p)) return View::whole(input);
  const double ratio = draw(options_.side_range, rng);
  const Size canvas = whole_size("RandomZoomOut", input.height * ratio, input.width * ratio);
  const auto left = static_cast<int>(rng.uniform() * (canvas.width - input.width));
  const auto top = static_cast<int>(rng.uniform() * (canvas.height - input.height));
  return padded_view({-top, -left, canvas.height, canvas.width}, options_.fill);
}

bool RandomZoomOut::draws_size() const {
  const auto [least, most] = options_.side_range;
  const double smallest = options_.p < 1 ? 1 : least;  // Some images may stay as they are.
  return options_.p > 0 && smallest < most;
}

std::string RandomZoomOut::describe() const {
  return concat("RandomZoomOut(", describe_fill(options_.fill), ", side_range=(",
                join(options_.side_range), "), p=", options_.p, ")");
}

Letterbox::Letterbox(Size size, const LetterboxOptions& options) : size_(size), options_(options) {
  check_size("Letterbox", size);
  check_fill("Letterbox", options.fill);
}

void Letterbox::run(Scene& scene, Rng& /*rng*/) const {
  const Size input = scene.size();
  double ratio = std::min(static_cast<double>(size_.height) / input.height,
                          static_cast<double>(size_.width) / input.width);
  if (!options_.scale_up) ratio = std::min(ratio, 1.0);
  const Size fitted = whole_size("Letterbox", round_half_even(input.height * ratio),
                                 round_half_even(input.width * ratio));
  scene.apply(resized_view(input, fitted, {options_.interpolation, options_.antialias}));

  const int top = options_.center ? (size_.height - fitted.height) / 2 : 0;
  const int left = options_.center ? (size_.width - fitted.width) / 2 : 0;
  scene.apply(padded_view({-top, -left, size_.height, size_.width}, options_.fill));
}

std::string Letterbox::describe() const {
  return concat("Letterbox(", to_text(size_), ", ",
                describe_filter(options_.interpolation, options_.antialias), ", ",
                describe_fill(options_.fill), options_.scale_up ? "" : ", scale_up=False",
                options_.center ? "" : ", center=False", ")");
}

PadToLargest::PadToLargest(const PadToLargestOptions& options) : options_(options) {
  check_side("PadToLargest", "multiple", options.multiple);
  check_fill("PadToLargest", options.fill);
}

std::string PadToLargest::describe() const {
  return concat("PadToLargest(multiple=", options_.multiple, ", ", describe_fill(options_.fill),
                ")");
}

}  // namespace feedline
