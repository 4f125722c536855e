// Images that are decoded whole, ahead of the ops, so that the RAM cache can keep their pixels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "codecs/codecs.h"
#include "feedline/ops/decode.h"
#include "feedline/sample.h"

namespace feedline {

inline Bytes file_in(const Value& value) {
  return {reinterpret_cast<const std::uint8_t*>(value.bytes().data()), value.bytes().size()};
}

/// How a stage reads its images.
struct Decoding {
  DecodeOptions options = {};
  ImageReading reading = {};
  IndexStore* indexes = nullptr;  ///< Null to decode without seeking.
};

/// All of an encoded image's pixels, as they are stored. Any region of them is exactly what its
/// decoder would give for that region. Immutable.
class DecodedImage {
 public:
  /// Nothing if the pixels would take more than `most_bytes`. Throws DataError.
  static std::optional<DecodedImage> decode(Bytes file, std::size_t most_bytes,
                                            const Decoding& decoding, DecodeMemory& memory);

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

/// Empty, or for each of the source's fields the pixels that take its file's place, if any do.
using DecodedImages = std::span<const std::optional<DecodedImage>>;

/// Returns the positions of the images that are files.
std::vector<std::size_t> encoded_images_in(Sample& sample);

/// Whether there are images, and the ops give the same results from their pixels as from the files.
bool can_decode_ahead(const Schema& schema, const Decoding& decoding);
/// Returns nothing if the pixels would take more than `most_bytes`. Throws DataError if an image
/// cannot be decoded whole, though some of its crops may be sound.
std::optional<std::vector<std::optional<DecodedImage>>> decode_ahead(Sample& sample,
                                                                     std::size_t most_bytes,
                                                                     const Decoding& decoding,
                                                                     DecodeMemory& memory);
/// Throws as decode_ahead(), and keeps no pixels.
void verify_files(Sample& sample, const Decoding& decoding, DecodeMemory& memory);

}  // namespace feedline
