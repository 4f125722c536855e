// Warps from torchvision's parameters.
#pragma once

#include <array>
#include <optional>

#include "feedline/ops/fill.h"
#include "feedline/view.h"

namespace feedline {

/// The arguments of torchvision's affine(). Angles are in degrees, and pairs are (x, y).
struct Affine {
  double angle = 0;  ///< Clockwise.
  std::array<double, 2> translate = {};
  double scale = 1;
  std::array<double, 2> shear = {};
  std::optional<std::array<double, 2>> center = {};  ///< The image's middle if absent.
};

/// The arguments of torchvision's rotate().
struct Rotation {
  double angle = 0;     ///< Counter-clockwise.
  bool expand = false;  ///< Whether the result grows to hold the whole image.
  std::optional<std::array<double, 2>> center = {};
};

Warp affine_warp(Size input, const Affine& affine, Interpolation interpolation, const Fill& fill);
Warp rotation_warp(Size input, const Rotation& rotation, Interpolation interpolation,
                   const Fill& fill);

}  // namespace feedline
