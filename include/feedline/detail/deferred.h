// Makes the pixels of an image that the drop-in has only described. Each step stands for one call
// to Pillow or torchvision, and gives that call's pixels bit for bit, unless it says otherwise.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <variant>

#include "feedline/scene.h"
#include "feedline/view.h"

namespace feedline::detail {
namespace step {

struct Crop {
  Rect window;  ///< It may reach outside the image.
  Color fill;
};

struct Flip {
  bool horizontal;
  bool vertical;
};

/// How a library rounds its filter's weights, and which way it filters first.
enum class Resizer : std::uint8_t { kPillowAcrossFirst, kPillowDownFirst, kTorch };

struct Resize {
  Size size;
  Interpolation interpolation;
  Resizer by;
  Box box;  ///< What is resized. Unlike a crop's edge, its own does not stop the filter.
};

/// Pillow's Image.transform. It is affine if the matrix ends in 0, 0, 1.
struct Transform {
  Warp warp;
};

struct Lookup {
  LevelTable table;
};

/// From RGB to Pillow's grey, or from grey to three equal channels.
struct Channels {
  int count;
};

struct Permute {
  std::array<int, 3> sources;
};

/// The first eight are Pillow's, and the others those of torchvision's v2 on tensors.
enum class Adjustment : std::uint8_t {
  kBrightness,
  kContrast,
  kColor,
  kSharpness,
  kHue,
  kGaussianBlur,
  kAutocontrast,
  kEqualize,
  kTensorGray,
  kTensorSaturation,
  kTensorHue
};

struct Adjust {
  Adjustment kind;
  double amount;
};

/// torchvision's Gaussian blur, to within one level.
struct Blur {
  Size kernel;
  double sigma_across;
  double sigma_down;
};

}  // namespace step

struct ImageStep {
  std::variant<step::Crop, step::Flip, step::Resize, step::Transform, step::Lookup, step::Channels,
               step::Permute, step::Adjust, step::Blur>
      change;
};

// OpenCV's images are real arrays, so these two change pixels at once.

/// OpenCV's bilinear resize, of three channels. The rows of `from` are `stride` bytes apart.
void resize_linear(Pixels from, std::ptrdiff_t stride, Pixels to);
/// Albumentations' HueSaturationValue on RGB. `shift` is for those three, in that order. Returns
/// false on a CPU where it cannot give OpenCV's pixels.
bool shift_hue_saturation_value(Pixels from, std::array<int, 3> shift, Pixels to);

/// A file that every library decodes to our pixels.
struct PlainFile {
  Size size;
  int channels;     ///< As stored. It is always read as RGB.
  int orientation;  ///< As EXIF numbers it. It is never applied.
  bool is_sound;    ///< Decoding cannot fail, so it can wait. Otherwise only decoding tells.
};

/// Thread-safe, and usable in a forked child.
class DeferredRenderer {
 public:
  /// A plain file, or pixels, which are only read.
  using Source = std::variant<std::span<const std::byte>, Pixels>;

  struct Destination {
    std::span<std::byte> memory;
    bool is_packed;  ///< Whether a pixel's channels lie side by side, and not in planes.
    /// What each level becomes: 256 entries for each channel, of 1, 2, 4 or 8 bytes. If it is
    /// empty, the levels themselves are written.
    std::span<const std::byte> table;
  };

  DeferredRenderer();

  /// Returns nothing for any other file. It builds a JPEG's seek index, which proves it sound.
  std::optional<PlainFile> inspect(std::span<const std::byte> file) const;

  /// Throws DataError for a damaged file, and ConfigError if the result does not fit `to`.
  void render(const Source& source, std::span<const ImageStep* const> steps,
              const Destination& to) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace feedline::detail
