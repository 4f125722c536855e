#pragma once

#include <cstdint>
#include <string>

#include "feedline/op.h"

namespace feedline {

enum class ColorMode : std::uint8_t { kRgb, kGray };
Spelling spelling(ColorMode);

namespace detail {
/// Whose reading of a file counts, where Pillow's differs from ours.
enum class Reading : std::uint8_t { kOurs, kPillows };
}  // namespace detail

struct DecodeOptions {
  /// "rgb" or "gray". Pixels that a source gives as grey arrays stay grey.
  Choice<ColorMode> mode = ColorMode::kRgb;
  /// Turn the image upright, as its EXIF orientation says.
  bool orient = true;
  /// Decode a JPEG at 1/2, 1/4 or 1/8 of its size where the first resize would shrink it at least
  /// that much anyway. Far faster for large photographs, but the pixels differ a little.
  bool downscale = false;
  /// For the drop-in DataLoader alone.
  detail::Reading reading = detail::Reading::kOurs;
};

/// Decoding is implied. This, at the head of the list, changes how it is done. It does not count as
/// a place in the list, so adding it changes no random draw.
class Decode final : public Op {
 public:
  explicit Decode(const DecodeOptions& options = {}) : options_(options) {}

  const DecodeOptions& options() const { return options_; }
  std::string describe() const override;

 private:
  DecodeOptions options_;
};

}  // namespace feedline
