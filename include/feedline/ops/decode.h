#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "feedline/op.h"

namespace feedline {

enum class ColorMode : std::uint8_t { kRgb, kGray };
Spelling spelling(ColorMode);

enum class MaskChannel : std::uint8_t { kRed, kGreen, kBlue, kAlpha };
Spelling spelling(MaskChannel);

enum class BoxFormat : std::uint8_t {
  kXyxy,    ///< Left, top, right, bottom.
  kXywh,    ///< Left, top, width, height.
  kCxcywh,  ///< The centre, width, height.
};
Spelling spelling(BoxFormat);

namespace detail {
/// Whose reading of a file counts, where Pillow's differs from ours.
enum class Reading : std::uint8_t { kOurs, kPillows };
}  // namespace detail

/// How a source's stored images, masks and boxes become values. What is left unset is decided for
/// the whole data set, from a few dozen of its samples, or else is an error that names the option.
struct DecodeOptions {
  /// "rgb" or "gray". Pixels that a source gives as grey arrays stay grey.
  Choice<ColorMode> mode = ColorMode::kRgb;
  /// Whether to turn images upright, as their EXIF orientation says. By default they are, unless
  /// their masks or boxes were drawn on the stored pixels.
  std::optional<bool> orient = {};
  /// Decode a JPEG at 1/2, 1/4 or 1/8 of its size where the first resize would shrink it at least
  /// that much anyway. Far faster for large photographs, but the pixels differ a little.
  bool downscale = false;

  /// The numbers that are white and black in a file of more than 8 bits. Those beyond are clipped
  /// to 8-bit levels.
  std::optional<double> white = {};
  double black = 0;
  /// "uint16" keeps the stored numbers, and "float32" takes black to 0 and white to 1. Such images
  /// can be moved and normalized, but colour ops need "uint8".
  Choice<DType> dtype = DType::kUInt8;

  /// For mask files: the class of each colour.
  std::map<Color, int> palette = {};
  /// For mask files: numbers above it become 1, and the others 0.
  std::optional<double> mask_threshold = {};
  /// For mask files: the channel that holds the numbers.
  std::optional<Choice<MaskChannel>> mask_channel = {};

  /// Of the source's boxes. The batch's are always "xyxy", in pixels.
  std::optional<Choice<BoxFormat>> box_format = {};
  /// Whether the source's boxes and keypoints are in fractions of the image's width and height.
  std::optional<bool> normalized_boxes = {};
  /// Takes the place of the keypoints' Field::flip_idx. An empty one says that none has a side.
  std::optional<std::vector<int>> flip_idx = {};

  /// For the drop-in DataLoader alone.
  detail::Reading reading = detail::Reading::kOurs;
};

/// Decoding is implied. This, at the head of the list, changes how it is done. It does not count as
/// a place in the list, so adding it changes no random draw.
class Decode final : public Op {
 public:
  /// Throws ConfigError.
  explicit Decode(const DecodeOptions& options = {});

  const DecodeOptions& options() const { return options_; }
  std::string describe() const override;

 private:
  DecodeOptions options_;
};

}  // namespace feedline
