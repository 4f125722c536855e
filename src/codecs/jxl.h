// JPEG XL, through libjxl. Even its header needs that library.
#pragma once

#include <memory>
#include <optional>

#include "codecs/bytes.h"
#include "codecs/raster.h"

namespace feedline {

struct JxlHeader {
  Size stored;
  int orientation = 1;  ///< As EXIF numbers them. The file's own EXIF block only repeats it.
};

/// Gives nothing if `start` ends before the header does. Throws DataError.
std::optional<JxlHeader> find_jxl_header(Bytes start);

/// Borrows `file`. Nothing in it states its length, so a truncated one is refused only by start(),
/// though for any region.
std::unique_ptr<Raster> open_jxl(Bytes file);

}  // namespace feedline
