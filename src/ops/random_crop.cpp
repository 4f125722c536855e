#include <algorithm>

#include "core/sample_limits.h"
#include "core/text.h"
#include "feedline/error.h"
#include "feedline/ops/geometry.h"
#include "ops/checks.h"
#include "ops/describe.h"
#include "ops/moves.h"

namespace feedline {
namespace {

/// Counted from the unpadded image's edge.
int draw_start(int padded_side, int before, int crop, Rng& rng) {
  // torchvision adds what is missing to both ends.
  const int missing = std::max(0, crop - padded_side);
  return static_cast<int>(rng.integer(0, padded_side + 2 * missing - crop)) - before - missing;
}

}  // namespace

RandomCrop::RandomCrop(Size size, const RandomCropOptions& options)
    : size_(size), options_(options) {
  check_size("RandomCrop", size);
  for (const int side : sides_of(options.padding)) {
    check_within("RandomCrop", "padding", side, {0, kMaxSide});
  }
  check_fill("RandomCrop", options.fill);
}

View RandomCrop::view(Size input, Rng& rng) const {
  const Padding& padding = options_.padding;
  const Size padded(input.height + padding.top + padding.bottom,
                    input.width + padding.left + padding.right);
  if (!options_.pad_if_needed && (padded.height < size_.height || padded.width < size_.width)) {
    throw DataError(concat("RandomCrop needs ", to_text(size_),
                           " as (height, width), and with its padding this image has ",
                           to_text(padded), ". Pass pad_if_needed=True, or resize first"));
  }
  const int top = draw_start(padded.height, padding.top, size_.height, rng);
  const int left = draw_start(padded.width, padding.left, size_.width, rng);
  return padded_view({top, left, size_.height, size_.width}, options_.fill, options_.padding_mode);
}

std::string RandomCrop::describe() const {
  return concat("RandomCrop(", to_text(size_), ", padding=(", join(sides_of(options_.padding)), ")",
                options_.pad_if_needed ? ", pad_if_needed=True" : "", ", ",
                describe_fill(options_.fill), ", padding_mode=\"", options_.padding_mode.name(),
                "\")");
}

}  // namespace feedline
