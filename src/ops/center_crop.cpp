#include "core/text.h"
#include "feedline/ops/geometry.h"
#include "ops/checks.h"
#include "ops/moves.h"

namespace feedline {
namespace {

/// Negative for a side that is padded, which leaves the odd pixel at the far end.
int centred_start(int side, int crop) {
  if (crop > side) return (side - crop) / 2;
  return static_cast<int>(round_half_even((side - crop) / 2.0));
}

}  // namespace

CenterCrop::CenterCrop(Size size) : size_(size) {
  check_size("CenterCrop", size);
}

View CenterCrop::view(Size input, Rng& /*rng*/) const {
  return View::crop({centred_start(input.height, size_.height),
                     centred_start(input.width, size_.width), size_.height, size_.width});
}

std::string CenterCrop::describe() const {
  return concat("CenterCrop(", to_text(size_), ")");
}

}  // namespace feedline
