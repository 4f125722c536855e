// The changes that the policies choose among.
#pragma once

#include <cstdint>

#include "feedline/ops/fill.h"
#include "feedline/random.h"
#include "feedline/scene.h"

namespace feedline {

/// RandAugment and TrivialAugmentWide draw from those before kInvert.
enum class Change : std::uint8_t {
  kIdentity,
  kShearX,
  kShearY,
  kTranslateX,
  kTranslateY,
  kRotate,
  kBrightness,
  kColor,
  kContrast,
  kSharpness,
  kPosterize,
  kSolarize,
  kAutoContrast,
  kEqualize,
  kInvert,
};

/// How far the changes go in the last bin.
struct Reach {
  double shear;        ///< A slope.
  double shift_share;  ///< Of the image's side; added to `shift_pixels`.
  double shift_pixels;
  double degrees;
  double factor;  ///< Its distance from 1.
  int bits_lost;
};
inline constexpr Reach kStandardReach = {0.3, 150.0 / 331.0, 0, 30, 0.9, 4};
inline constexpr Reach kWideReach = {0.99, 0, 32, 135, 0.99, 6};

/// What a policy's changes have in common.
struct ChangeSpace {
  Reach reach;
  int bins;  ///< At least 2.
  Interpolation interpolation;
  Fill fill;

  /// The direction is drawn, where there are two.
  void apply(Change change, int bin, Scene& scene, Rng& rng) const;
};

}  // namespace feedline
