#include "core/text.h"
#include "feedline/ops/geometry.h"
#include "ops/checks.h"

namespace feedline {
namespace {

const char* name_of(bool horizontal) {
  return horizontal ? "RandomHorizontalFlip" : "RandomVerticalFlip";
}

}  // namespace

detail::RandomFlip::RandomFlip(bool horizontal, double p) : horizontal_(horizontal), p_(p) {
  check_probability(name_of(horizontal), p);
}

View detail::RandomFlip::view(Size input, Rng& rng) const {
  View view = View::whole(input);
  (horizontal_ ? view.flip_horizontal : view.flip_vertical) = rng.chance(p_);
  return view;
}

std::string detail::RandomFlip::describe() const {
  return concat(name_of(horizontal_), "(p=", p_, ")");
}

}  // namespace feedline
