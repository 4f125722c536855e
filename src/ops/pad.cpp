#include "core/sample_limits.h"
#include "core/text.h"
#include "feedline/error.h"
#include "feedline/ops/padding.h"
#include "ops/checks.h"
#include "ops/describe.h"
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

}  // namespace feedline
