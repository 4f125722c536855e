#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "feedline/view.h"

namespace feedline {

struct ImageHeader {
  Size stored;
  bool is_transposed = false;  ///< Standing it upright swaps its sides.

  Size upright() const { return is_transposed ? Size(stored.width, stored.height) : stored; }
};

/// Gives `count` bytes of a file from `offset` on. They lie inside it.
using RangeReader = std::function<std::string(std::int64_t offset, std::int64_t count)>;

/// Of an encoded image of `size` bytes. It asks for all of a BMP, TIFF, GIF or PNM, and for little
/// more than the start of any other file. Throws DataError, but a file that passes may be damaged.
ImageHeader read_image_header(std::int64_t size, const RangeReader& read);

}  // namespace feedline
