#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "codecs/bytes.h"
#include "codecs/jpeg/seek_memory.h"
#include "core/index_store.h"
#include "core/row_reader.h"
#include "core/scratch.h"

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

/// Reads an encoded image's header, choosing the codec by content. The reader gives RGB, and
/// borrows the arguments. Throws DataError, which says what the bytes are if not an image.
/// A truncated file is refused here, so that the verdict does not depend on the region.
///
/// With `indexes`, common JPEGs are decoded by seeking, to the same pixels and the same errors.
std::unique_ptr<RowReader> open_image(Bytes file, DecodeMemory& memory,
                                      IndexStore* indexes = nullptr);

std::unique_ptr<RowReader> open_jpeg(Bytes file, DecodeMemory& memory, IndexStore* indexes);
std::unique_ptr<RowReader> open_png(Bytes file, Scratch<std::uint8_t>& scratch);

}  // namespace feedline
