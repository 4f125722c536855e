// Albumentations' resizes, padding and quarter turns. Masks and boxes move with the image.
//
// OpenCV's BORDER_REPLICATE is the border mode "edge", its BORDER_REFLECT_101 is "reflect", and its
// BORDER_REFLECT is "symmetric".
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "feedline/ops/albumentations/common.h"

namespace feedline {

namespace albumentations {

/// Set one of the first two.
struct MaxSizeOptions {
  std::vector<int> max_size = {};                      ///< One of them is drawn.
  std::array<std::optional<int>, 2> max_size_hw = {};  ///< A height, a width or both.
  /// "nearest" is OpenCV's INTER_NEAREST_EXACT. As in OpenCV, no filter antialiases.
  Choice<Interpolation> interpolation = Interpolation::kBilinear;
  double p = 1;
};

}  // namespace albumentations

namespace detail {

class MaxSizeOp : public AlbumentationsOp {
 public:
  Work work() const final { return Work::kResize; }

 protected:
  MaxSizeOp(bool fits_inside, const albumentations::MaxSizeOptions& options);

 private:
  void change(Scene& scene, Rng& rng) const final;
  std::optional<Size> changed_size(std::optional<Size> input) const final;
  std::string arguments() const final;
  Size resized(Size input, std::array<std::optional<int>, 2> target) const;

  bool fits_inside_;
  albumentations::MaxSizeOptions options_;
};

}  // namespace detail

namespace albumentations {

/// Resizes the image so that its longer side is `max_size`, or so that it just fits `max_size_hw`.
class LongestMaxSize final : public detail::MaxSizeOp {
 public:
  explicit LongestMaxSize(const MaxSizeOptions& options) : MaxSizeOp(true, options) {}
};

/// Resizes it so that its shorter side is `max_size`, or so that it just covers `max_size_hw`.
class SmallestMaxSize final : public detail::MaxSizeOp {
 public:
  explicit SmallestMaxSize(const MaxSizeOptions& options) : MaxSizeOp(false, options) {}
};

/// Where the image lies within its padding.
enum class Position : std::uint8_t {
  kCenter,
  kTopLeft,
  kTopRight,
  kBottomLeft,
  kBottomRight,
  kRandom
};
Spelling spelling(Position);

/// Each side takes a least length or a divisor, and not both.
struct PadIfNeededOptions {
  std::optional<int> min_height = 1024;
  std::optional<int> min_width = 1024;
  std::optional<int> pad_height_divisor = {};
  std::optional<int> pad_width_divisor = {};
  Choice<Position> position = Position::kCenter;
  Choice<PaddingMode> border_mode = PaddingMode::kConstant;
  FillColor fill = 0;
  int fill_mask = 0;
  double p = 1;
};

/// Pads each side up to a least length, or to a multiple.
class PadIfNeeded final : public detail::AlbumentationsOp {
 public:
  explicit PadIfNeeded(const PadIfNeededOptions& options = {});
  Work work() const override { return Work::kCrop; }

 private:
  void change(Scene& scene, Rng& rng) const override;
  std::optional<Size> changed_size(std::optional<Size> input) const override;
  std::string arguments() const override;

  PadIfNeededOptions options_;
};

struct CenterCropOptions {
  bool pad_if_needed = false;  ///< Without it, a smaller image is a DataError.
  Choice<Position> pad_position = Position::kCenter;
  Choice<PaddingMode> border_mode = PaddingMode::kConstant;
  FillColor fill = 0;
  int fill_mask = 0;
  double p = 1;
};

/// It rounds an odd margin down, where torchvision's rounds it to even.
class CenterCrop final : public detail::AlbumentationsOp {
 public:
  CenterCrop(int height, int width, const CenterCropOptions& options = {});
  Work work() const override { return Work::kCrop; }

 private:
  void change(Scene& scene, Rng& rng) const override;
  std::optional<Size> changed_size(std::optional<Size> /*input*/) const override { return size_; }
  std::string arguments() const override;

  Size size_;
  CenterCropOptions options_;
};

/// Turns the image by no, one, two or three right angles.
class RandomRotate90 final : public detail::AlbumentationsOp {
 public:
  explicit RandomRotate90(double p = 1) : AlbumentationsOp("RandomRotate90", p) {}

 private:
  void change(Scene& scene, Rng& rng) const override;
  std::optional<Size> changed_size(std::optional<Size> input) const override;
};

/// Swaps rows and columns.
class Transpose final : public detail::AlbumentationsOp {
 public:
  explicit Transpose(double p = 0.5) : AlbumentationsOp("Transpose", p) {}
  bool may_mirror() const override { return true; }

 private:
  void change(Scene& scene, Rng& rng) const override;
  std::optional<Size> changed_size(std::optional<Size> input) const override;
};

}  // namespace albumentations
}  // namespace feedline
