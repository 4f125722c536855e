#include "ops/color/policy_changes.h"

#include <cmath>
#include <numbers>

#include "ops/affine.h"
#include "ops/color/adjust.h"
#include "ops/moves.h"

namespace feedline {
namespace {

/// An entry of torch.linspace, which works in float32 from the nearer end. Shifts and thresholds
/// are then cut to whole numbers, so the last bit can matter.
double linspace(float first, float last, int bins, int bin) {
  const double step = (last - first) / static_cast<float>(bins - 1);
  return static_cast<float>(bin < bins / 2 ? first + step * bin : last - step * (bins - 1 - bin));
}

/// About the top left corner.
void shear(Scene& scene, const ChangeSpace& space, double across, double down) {
  if (across == 0 && down == 0) return;
  const auto degrees = [](double slope) { return std::atan(slope) * 180 / std::numbers::pi; };
  const Affine affine = {.shear = {degrees(across), degrees(down)}, .center = {{0, 0}}};
  scene.apply(affine_warp(scene.size(), affine, space.interpolation, space.fill));
}

/// A shift by whole pixels is a crop, which fuses with the crops before it.
void translate(Scene& scene, const Fill& fill, int right, int down) {
  if (right == 0 && down == 0) return;
  scene.apply(padded_view({-down, -right, scene.size().height, scene.size().width}, fill));
}

void rotate(Scene& scene, const ChangeSpace& space, double degrees) {
  if (degrees == 0) return;
  scene.apply(rotation_warp(scene.size(), {.angle = degrees}, space.interpolation, space.fill));
}

}  // namespace

void ChangeSpace::apply(Change change, int bin, Scene& scene, Rng& rng) const {
  const double sign = rng.chance(0.5) ? -1 : 1;
  const auto amount = [&](double most) { return sign * linspace(0, most, bins, bin); };
  const auto shift = [&](int side) {
    return static_cast<int>(amount(reach.shift_share * side + reach.shift_pixels));
  };
  switch (change) {
    case Change::kIdentity: return;
    case Change::kShearX: return shear(scene, *this, amount(reach.shear), 0);
    case Change::kShearY: return shear(scene, *this, 0, amount(reach.shear));
    case Change::kTranslateX: return translate(scene, fill, shift(scene.size().width), 0);
    case Change::kTranslateY: return translate(scene, fill, 0, shift(scene.size().height));
    case Change::kRotate: return rotate(scene, *this, amount(reach.degrees));
    case Change::kBrightness: return adjust_brightness(scene, 1 + amount(reach.factor));
    case Change::kColor: return adjust_saturation(scene, 1 + amount(reach.factor));
    case Change::kContrast: return adjust_contrast(scene, 1 + amount(reach.factor));
    case Change::kSharpness: return adjust_sharpness(scene, 1 + amount(reach.factor));
    case Change::kPosterize: {
      const auto bins_per_bit = static_cast<float>((bins - 1.0) / reach.bits_lost);
      return posterize(scene, static_cast<int>(round_half_even(8 - bin / bins_per_bit)));
    }
    case Change::kSolarize: return solarize(scene, 255 * linspace(1, 0, bins, bin));
    case Change::kAutoContrast: return autocontrast(scene);
    case Change::kEqualize: return equalize(scene);
    case Change::kInvert: return invert(scene);
  }
}

}  // namespace feedline
