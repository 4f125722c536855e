#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "codecs/bytes.h"
#include "codecs/jpeg/seek_memory.h"
#include "codecs/raster.h"
#include "core/index_store.h"
#include "core/row_reader.h"
#include "core/scratch.h"
#include "feedline/sample.h"

namespace feedline {

/// What one thread's decoders reuse from image to image.
struct DecodeMemory {
  Scratch<std::uint8_t> rows;
  jpeg::SeekMemory seek;

  void release_if_large() {
    rows.release_if_large();
    seek.release_if_large();
  }
};

/// Reads an encoded image's header, choosing the codec by content. The reader gives RGB as it is
/// stored, not turned upright, and borrows the arguments. It needs no large memory before start().
/// Throws DataError, which says what the bytes are if not an image.
/// A truncated file is refused here, so that the verdict does not depend on the region.
///
/// `indexes` keeps the seek indexes. It changes neither pixels nor errors.
std::unique_ptr<RowReader> open_image(Bytes file, DecodeMemory& memory,
                                      IndexStore* indexes = nullptr,
                                      const ImageReading& reading = {});

/// An image's stored numbers, packed, with 1 or 3 for each pixel.
struct Numbers {
  Size size;
  int channels = 0;
  std::vector<float> values;
};
/// For an image that is wanted at more than 8 bits. Returns its range only if `needs_range`.
NumberRange read_numbers(Bytes file, DecodeMemory& memory, const ImageReading& reading,
                         bool needs_range, Numbers& into);

/// Decodes the file if it is of 16 bits, and gives nothing for any other.
std::optional<Extremes> measure_16_bit_image(Bytes file, DecodeMemory& memory);

/// From 1 to 8, as EXIF numbers them; 1 for anything that states none or is not an image. To stand
/// the stored pixels upright, transpose them if it is 5 or more; then flip left and right for 2, 3,
/// 6 and 7, and top and bottom for 3, 4, 7 and 8. It decodes nothing, and throws no DataError.
int exif_orientation(Bytes file);

}  // namespace feedline
