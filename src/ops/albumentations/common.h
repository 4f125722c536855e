// Checks and prints the arguments that several of Albumentations' ops have.
#pragma once

#include <array>
#include <string>

#include "core/text.h"
#include "feedline/ops/albumentations/common.h"
#include "feedline/ops/fill.h"

namespace feedline::albumentations {

/// "(3, 7)".
template <typename Number>
std::string pair_text(const std::array<Number, 2>& pair) {
  return concat("(", join(pair), ")");
}

inline const char* bool_text(bool value) {
  return value ? "True" : "False";
}

inline Fill to_fill(FillColor color, int mask = 0) {
  return Fill(color.levels[0], color.levels[1], color.levels[2]).with_mask(mask);
}

/// "114" or "(124, 116, 104)".
std::string color_text(FillColor color);
/// `border_mode="constant", fill=114, fill_mask=0`. The other modes use no fill.
std::string describe_border(Choice<PaddingMode> mode, FillColor fill, int fill_mask);

}  // namespace feedline::albumentations
