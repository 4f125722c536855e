#include "core/text.h"
#include "feedline/ops/padding.h"
#include "ops/checks.h"
#include "ops/describe.h"
#include "ops/draws.h"
#include "ops/moves.h"

namespace feedline {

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

}  // namespace feedline
