// Albumentations' changes of colour, blurs, noise and dropout. They take images of 1 or 3 channels.
// A pair is the bounds of a uniform draw.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "feedline/ops/albumentations/common.h"
#include "feedline/ops/width_height.h"

namespace feedline::albumentations {

struct RandomBrightnessContrastOptions {
  Limit brightness_limit = 0.2;
  Limit contrast_limit = 0.2;
  bool brightness_by_max = true;   ///< Brightness is a share of 255, or else of the image's mean.
  bool ensure_safe_range = false;  ///< Weakens both draws until no level is clipped.
  double p = 0.5;
};

/// Multiplies each level by 1 plus the contrast, and adds the brightness.
class RandomBrightnessContrast final : public detail::AlbumentationsOp {
 public:
  explicit RandomBrightnessContrast(const RandomBrightnessContrastOptions& options = {});
  Work work() const override { return options_.brightness_by_max ? Work::kLevels : Work::kPixels; }

 private:
  void change(Scene& scene, Rng& rng) const override;
  std::string arguments() const override;

  RandomBrightnessContrastOptions options_;
};

struct HueSaturationValueOptions {
  Limit hue_shift_limit = 20;  ///< 180 is a whole turn.
  Limit sat_shift_limit = 30;
  Limit val_shift_limit = 20;
  double p = 0.5;
};

/// Adds to each channel of OpenCV's 8-bit HSV. Grey pixels stay grey.
class HueSaturationValue final : public detail::AlbumentationsOp {
 public:
  explicit HueSaturationValue(const HueSaturationValueOptions& options = {});

 private:
  void change(Scene& scene, Rng& rng) const override;
  std::string arguments() const override;

  HueSaturationValueOptions options_;
};

/// In levels. A limit that lies within -1 and 1 is a share of 255.
struct RGBShiftOptions {
  Limit r_shift_limit = 20;
  Limit g_shift_limit = 20;
  Limit b_shift_limit = 20;
  double p = 0.5;
};

/// Adds a number to each channel. A grey image gets the red one.
class RGBShift final : public detail::AlbumentationsOp {
 public:
  explicit RGBShift(const RGBShiftOptions& options = {});
  Work work() const override { return Work::kLevels; }

 private:
  void change(Scene& scene, Rng& rng) const override;
  std::string arguments() const override;

  RGBShiftOptions options_;
};

struct RandomGammaOptions {
  std::array<double, 2> gamma_limit = {80, 120};  ///< The exponent, in hundredths.
  double p = 0.5;
};

class RandomGamma final : public detail::AlbumentationsOp {
 public:
  explicit RandomGamma(const RandomGammaOptions& options = {});
  Work work() const override { return Work::kLevels; }

 private:
  void change(Scene& scene, Rng& rng) const override;
  std::string arguments() const override;

  RandomGammaOptions options_;
};

struct CLAHEOptions {
  std::array<double, 2> clip_limit = {1, 4};
  WidthHeight tile_grid_size = 8;
  double p = 0.5;
};

/// Contrast-limited adaptive histogram equalization of the image's lightness.
class CLAHE final : public detail::AlbumentationsOp {
 public:
  explicit CLAHE(const CLAHEOptions& options = {});

 private:
  void change(Scene& scene, Rng& rng) const override;
  std::string arguments() const override;

  CLAHEOptions options_;
};

struct BlurOptions {
  /// The kernel's side is an odd number between these, which are first raised to be odd and at
  /// least 3.
  std::array<int, 2> blur_limit = {3, 7};
  double p = 0.5;
};

/// Each level becomes the mean of a square.
class Blur final : public detail::AlbumentationsOp {
 public:
  explicit Blur(const BlurOptions& options = {});

 private:
  void change(Scene& scene, Rng& rng) const override;
  std::string arguments() const override;

  BlurOptions options_;
};

/// Each level becomes the median of a square.
class MedianBlur final : public detail::AlbumentationsOp {
 public:
  explicit MedianBlur(const BlurOptions& options = {});

 private:
  void change(Scene& scene, Rng& rng) const override;
  std::string arguments() const override;

  BlurOptions options_;
};

struct MotionBlurOptions {
  std::array<int, 2> blur_limit = {3, 7};  ///< As in BlurOptions.
  bool allow_shifted = true;               ///< Whether the line may miss the kernel's centre.
  std::array<double, 2> angle_range = {0, 360};
  /// At 1 only the line's forward half is left, and at -1 only its backward half.
  std::array<double, 2> direction_range = {-1, 1};
  double p = 0.5;
};

/// Each level becomes the mean along a line.
class MotionBlur final : public detail::AlbumentationsOp {
 public:
  explicit MotionBlur(const MotionBlurOptions& options = {});

 private:
  void change(Scene& scene, Rng& rng) const override;
  std::string arguments() const override;

  MotionBlurOptions options_;
};

struct GaussianBlurOptions {
  /// The kernel's side. An even draw is raised by 1, and 0 reaches 3.5 deviations either way.
  std::array<int, 2> blur_limit = {0, 0};
  std::array<double, 2> sigma_limit = {0.5, 3};
  double p = 0.5;
};

class GaussianBlur final : public detail::AlbumentationsOp {
 public:
  explicit GaussianBlur(const GaussianBlurOptions& options = {});

 private:
  void change(Scene& scene, Rng& rng) const override;
  std::string arguments() const override;

  GaussianBlurOptions options_;
};

struct GaussNoiseOptions {
  /// These two are shares of 255.
  std::array<double, 2> std_range = {0.2, 0.44};
  std::array<double, 2> mean_range = {0, 0};
  bool per_channel = true;
  double noise_scale_factor = 1;  ///< Below 1, the noise is drawn so much smaller, and enlarged.
  double p = 0.5;
};

class GaussNoise final : public detail::AlbumentationsOp {
 public:
  explicit GaussNoise(const GaussNoiseOptions& options = {});

 private:
  void change(Scene& scene, Rng& rng) const override;
  std::string arguments() const override;

  GaussNoiseOptions options_;
};

/// A level, a colour, "random" for noise, or "random_uniform" for a random colour in each hole.
struct HoleFill {
  enum class Kind : std::uint8_t { kColor, kRandom, kRandomUniform };

  constexpr HoleFill(int level = 0) : color(level) {}
  constexpr HoleFill(int red, int green, int blue) : color(red, green, blue) {}
  HoleFill(std::string_view name);
  HoleFill(const char* name) : HoleFill(std::string_view(name)) {}

  Kind kind = Kind::kColor;
  FillColor color = 0;
};

struct CoarseDropoutOptions {
  std::array<int, 2> num_holes_range = {1, 2};
  /// Both are in pixels if the greatest height is at least 1, and else shares of the sides.
  std::array<double, 2> hole_height_range = {0.1, 0.2};
  std::array<double, 2> hole_width_range = {0.1, 0.2};
  HoleFill fill = 0;
  double p = 0.5;
};

/// Overwrites rectangles. Masks stay as they are. Each box shrinks to the whole pixels of it that
/// are left, and is dropped if there are none.
class CoarseDropout final : public detail::AlbumentationsOp {
 public:
  explicit CoarseDropout(const CoarseDropoutOptions& options = {});

 private:
  void change(Scene& scene, Rng& rng) const override;
  std::string arguments() const override;

  CoarseDropoutOptions options_;
};

}  // namespace feedline::albumentations
