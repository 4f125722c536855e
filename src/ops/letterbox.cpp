#include <algorithm>

#include "core/text.h"
#include "feedline/ops/padding.h"
#include "ops/checks.h"
#include "ops/describe.h"
#include "ops/moves.h"

namespace feedline {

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

}  // namespace feedline
