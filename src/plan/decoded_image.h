#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "codecs/codecs.h"

namespace feedline {

/// All of an encoded image's pixels, as they are stored. Any region of them is exactly what its
/// decoder would give for that region. Immutable.
class DecodedImage {
 public:
  /// Nothing if the pixels would take more than `most_bytes`. Throws DataError.
  static std::optional<DecodedImage> decode(Bytes file, std::size_t most_bytes,
                                            DecodeMemory& memory, IndexStore* indexes,
                                            const ImageReading& reading);

  int exif_orientation() const { return exif_orientation_; }
  std::size_t bytes() const { return row_bytes() * size_.height; }
  /// It borrows the pixels.
  std::unique_ptr<RowReader> open() const;

 private:
  class Reader;
  std::size_t row_bytes() const { return static_cast<std::size_t>(size_.width) * channels_; }

  Size size_;
  int channels_ = 0;
  int exif_orientation_ = 1;
  std::unique_ptr<std::uint8_t[]> rows_;  // Each has a line for each channel.
};

/// Decodes all of `file`, and keeps no pixels. Throws DataError if any part of it is damaged.
void verify_image(Bytes file, DecodeMemory& memory, const ImageReading& reading);

/// Empty, or for each of the source's fields the pixels that take its file's place, if any do.
using DecodedImages = std::span<const std::optional<DecodedImage>>;

}  // namespace feedline
