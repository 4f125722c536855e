#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "core/row_reader.h"
#include "core/scratch.h"

namespace feedline {

using Bytes = std::span<const std::uint8_t>;

/// Reads an encoded image's header, choosing the codec by content. The reader gives RGB, and
/// borrows `file` and `scratch`. Throws DataError, which says what the bytes are if not an image.
/// A truncated file is refused here, so that the verdict does not depend on the region.
std::unique_ptr<RowReader> open_image(Bytes file, Scratch<std::uint8_t>& scratch);

std::unique_ptr<RowReader> open_jpeg(Bytes file, Scratch<std::uint8_t>& scratch);
std::unique_ptr<RowReader> open_png(Bytes file, Scratch<std::uint8_t>& scratch);

}  // namespace feedline
