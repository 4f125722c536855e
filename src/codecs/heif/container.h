// HEIF, the container of both AVIF and HEIC. What it says of its picture is read here, and not
// asked of libavif or libheif: so a size needs only the file's start, and neither library's version
// decides how the picture is cropped and turned.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "codecs/bytes.h"
#include "codecs/raster.h"
#include "core/file_formats.h"

namespace feedline::heif {

/// A file's primary image, which may be a grid of tiles.
struct Picture {
  /// The part that is shown, and how far its centre lies from the decoded image's.
  struct Crop {
    Size size;
    double down = 0;
    double right = 0;
  };

  ImageFormat format = ImageFormat::kUnknown;  ///< By its coding, whichever brand the file has.
  Size coded;
  std::optional<Crop> crop;
  int orientation = 1;  ///< As EXIF numbers them. The file's own EXIF block only repeats it.
  int bits = 8;
  bool is_grey = false;
  bool has_alpha = false;
  bool is_premultiplied = false;
  std::uint64_t end = 0;  ///< Of the data of the file's last item.

  /// Cropped, and not turned.
  Size size() const { return crop ? crop->size : coded; }
  RasterHeader header() const;
  /// Where a region of size() lies in what a library has decoded. Throws DataError if nowhere.
  Rect locate(Rect region, Size decoded) const;
};

/// Gives nothing if `start` ends before the description does. Throws DataError.
std::optional<Picture> find_picture(Bytes start);

/// As find_picture(), of a whole file. It refuses one that is truncated.
Picture read_picture(Bytes file);

/// A copy of a file that read_picture() has passed, in which no item is cropped, turned or
/// mirrored.
std::vector<std::uint8_t> without_transforms(Bytes file);

}  // namespace feedline::heif
