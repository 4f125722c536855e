// Ops that crop, resize and flip. Masks and boxes move with the image.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "feedline/op.h"
#include "feedline/ops/fill.h"

namespace feedline {

struct RandomResizedCropOptions {
  std::array<double, 2> scale = {0.08, 1.0};        ///< Bounds on the crop's share of the area.
  std::array<double, 2> ratio = {0.75, 4.0 / 3.0};  ///< Bounds on its width over its height.
  Choice<Interpolation> interpolation = Interpolation::kBilinear;
  bool antialias = true;
};

/// Crops a random share of the image at a random aspect ratio, and resizes it to `size`.
class RandomResizedCrop final : public GeometricOp {
 public:
  explicit RandomResizedCrop(Size size, const RandomResizedCropOptions& options = {});

  View view(Size input, Rng& rng) const override;
  std::optional<Size> output_size(std::optional<Size> /*input*/) const override { return size_; }
  std::string describe() const override;

 private:
  Rect draw_window(Size input, Rng& rng) const;

  Size size_;
  RandomResizedCropOptions options_;
};

struct ResizeOptions {
  Choice<Interpolation> interpolation = Interpolation::kBilinear;
  std::optional<int> max_size = {};  ///< A cap on the long side.
  bool antialias = true;
};

class Resize final : public GeometricOp {
 public:
  /// Keeps the aspect ratio.
  explicit Resize(int short_side, const ResizeOptions& options = {});
  /// Keeps the aspect ratio, and makes the long side `options.max_size`.
  Resize(std::nullopt_t, const ResizeOptions& options);
  explicit Resize(Size size, const ResizeOptions& options = {});

  View view(Size input, Rng& rng) const override;
  std::optional<Size> output_size(std::optional<Size> input) const override;
  std::string describe() const override;

 private:
  Size resized(Size input) const;

  std::optional<Size> size_;
  std::optional<int> short_side_;
  ResizeOptions options_;
};

/// A smaller image is padded with black.
class CenterCrop final : public GeometricOp {
 public:
  explicit CenterCrop(Size size);

  View view(Size input, Rng& rng) const override;
  std::optional<Size> output_size(std::optional<Size> /*input*/) const override { return size_; }
  Work work() const override { return Work::kCrop; }
  std::string describe() const override;

 private:
  Size size_;
};

/// Pixels to add on each side: one number, two (left and right, top and bottom), or all four.
struct Padding {
  constexpr Padding(int all = 0) : Padding(all, all) {}
  constexpr Padding(int sides, int ends) : Padding(sides, ends, sides, ends) {}
  constexpr Padding(int at_left, int at_top, int at_right, int at_bottom)
      : left(at_left), top(at_top), right(at_right), bottom(at_bottom) {}

  int left, top, right, bottom;
};

struct RandomCropOptions {
  Padding padding = 0;
  bool pad_if_needed = false;  ///< Without it, an image smaller than the crop is a DataError.
  Fill fill = 0;
  Choice<PaddingMode> padding_mode = PaddingMode::kConstant;
};

/// Pads the image, then crops it at a random place.
class RandomCrop final : public GeometricOp {
 public:
  explicit RandomCrop(Size size, const RandomCropOptions& options = {});

  View view(Size input, Rng& rng) const override;
  std::optional<Size> output_size(std::optional<Size> /*input*/) const override { return size_; }
  Work work() const override { return Work::kCrop; }
  std::string describe() const override;

 private:
  Size size_;
  RandomCropOptions options_;
};

namespace detail {

/// What the two flips share.
class RandomFlip : public GeometricOp {
 public:
  View view(Size input, Rng& rng) const override;
  std::optional<Size> output_size(std::optional<Size> input) const override { return input; }
  bool may_mirror() const override { return p_ > 0; }
  Work work() const override { return Work::kCrop; }
  std::string describe() const override;

 protected:
  RandomFlip(bool horizontal, double p);

 private:
  bool horizontal_;
  double p_;
};

}  // namespace detail

class RandomHorizontalFlip final : public detail::RandomFlip {
 public:
  explicit RandomHorizontalFlip(double p = 0.5) : RandomFlip(true, p) {}
};

class RandomVerticalFlip final : public detail::RandomFlip {
 public:
  explicit RandomVerticalFlip(double p = 0.5) : RandomFlip(false, p) {}
};

}  // namespace feedline
