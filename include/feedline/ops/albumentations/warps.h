// Albumentations' rotations and affine warps. Masks and boxes move with the image. Angles are in
// degrees, counter-clockwise, and `interpolation` is "nearest" or "bilinear".
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "feedline/ops/albumentations/common.h"

namespace feedline::albumentations {

/// Whether a warped box encloses the old one's corners, or only the ellipse within it.
enum class RotateMethod : std::uint8_t { kLargestBox, kEllipse };
Spelling spelling(RotateMethod);

/// The bounds of a uniform draw. A single number is both of them.
struct Range {
  constexpr Range(double value) : bounds{value, value} {}
  constexpr Range(double low, double high) : bounds{low, high} {}

  std::array<double, 2> bounds;
};

/// A draw for each axis: `{-5, 5}` bounds both alike, and `{{-5, 5}, {0, 0}}` each by itself.
struct AxisRanges {
  constexpr AxisRanges(double value) : x(value), y(value) {}
  constexpr AxisRanges(double low, double high) : x(low, high), y(low, high) {}
  constexpr AxisRanges(Range across, Range down) : x(across), y(down) {}

  Range x, y;
};

struct RotateOptions {
  Limit limit = 90;
  Choice<Interpolation> interpolation = Interpolation::kBilinear;
  Choice<PaddingMode> border_mode = PaddingMode::kConstant;
  Choice<RotateMethod> rotate_method = RotateMethod::kLargestBox;
  bool crop_border = false;  ///< Keeps only the largest rectangle that has no border in it.
  FillColor fill = 0;
  int fill_mask = 0;
  double p = 0.5;
};

class Rotate final : public detail::AlbumentationsOp {
 public:
  explicit Rotate(const RotateOptions& options = {});

 private:
  void change(Scene& scene, Rng& rng) const override;
  std::optional<Size> changed_size(std::optional<Size> input) const override;
  std::string arguments() const override;

  RotateOptions options_;
};

struct AffineOptions {
  AxisRanges scale = 1;
  /// As shares of the sides, or in pixels. Set one at most.
  std::optional<AxisRanges> translate_percent = {};
  std::optional<AxisRanges> translate_px = {};
  Range rotate = 0;
  AxisRanges shear = 0;
  Choice<Interpolation> interpolation = Interpolation::kBilinear;
  bool fit_output = false;  ///< Whether the result takes the size that holds the whole image.
  bool keep_ratio = false;  ///< Whether both axes get one scale.
  Choice<RotateMethod> rotate_method = RotateMethod::kLargestBox;
  bool balanced_scale = false;  ///< Whether a scale is below 1 as often as above.
  Choice<PaddingMode> border_mode = PaddingMode::kConstant;
  FillColor fill = 0;
  int fill_mask = 0;
  double p = 0.5;
};

/// Scales, turns and shears the image about its middle, and then shifts it by whole pixels.
class Affine final : public detail::AlbumentationsOp {
 public:
  explicit Affine(const AffineOptions& options = {});
  /// Two shears that add up to more than a right angle turn the image over.
  bool may_mirror() const override;

 private:
  void change(Scene& scene, Rng& rng) const override;
  std::optional<Size> changed_size(std::optional<Size> input) const override;
  std::string arguments() const override;

  AffineOptions options_;
};

struct ShiftScaleRotateOptions {
  Limit shift_limit = 0.0625;  ///< As a share of each side.
  Limit scale_limit = 0.1;     ///< Around 1.
  Limit rotate_limit = 45;
  Choice<Interpolation> interpolation = Interpolation::kBilinear;
  Choice<PaddingMode> border_mode = PaddingMode::kConstant;
  /// These replace `shift_limit` for one axis.
  std::optional<Limit> shift_limit_x = {};
  std::optional<Limit> shift_limit_y = {};
  Choice<RotateMethod> rotate_method = RotateMethod::kLargestBox;
  FillColor fill = 0;
  int fill_mask = 0;
  double p = 0.5;
};

/// An Affine without shear. Each axis draws its own scale.
class ShiftScaleRotate final : public detail::AlbumentationsOp {
 public:
  explicit ShiftScaleRotate(const ShiftScaleRotateOptions& options = {});

 private:
  void change(Scene& scene, Rng& rng) const override;
  std::string arguments() const override;

  ShiftScaleRotateOptions options_;
  AffineOptions affine_;
};

}  // namespace feedline::albumentations
