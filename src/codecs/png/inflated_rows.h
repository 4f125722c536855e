// The fast way through a PNG that is not interlaced. libdeflate inflates all of it at once, and
// then only what the region needs is unfiltered and unpacked.
#pragma once

#include <cstdint>
#include <optional>

#include "codecs/bytes.h"
#include "core/scratch.h"
#include "feedline/view.h"
#include "kernels/unfilter.h"

namespace feedline::png {

/// How the pixels are stored.
struct Layout {
  Size size;
  int channels = 1;  ///< With alpha.
  int bits = 8;
};

/// Throws DataError if a chunk of the pixel data fails its CRC. The file is not truncated.
void check_pixel_chunks(Bytes file);

/// A region's rows, as Raster::next_row() gives them.
class InflatedRows {
 public:
  /// Whether the image is small enough to be held whole.
  static bool suits(Size size);

  /// The rows have the alpha alone if `gives_alpha`, and otherwise all but the alpha. Borrows
  /// `scratch`. Throws DataError for damage anywhere in the pixel data. Gives nothing for a stream
  /// that is odd but may be good, such as one that goes on after the last row: libpng must judge
  /// it.
  static std::optional<InflatedRows> open(Bytes file, const Layout& layout, Rect region,
                                          bool gives_alpha, Scratch<std::uint8_t>& scratch);

  const std::uint8_t* next_row();

 private:
  InflatedRows(const Layout& layout, Rect region, bool gives_alpha, const Unfilterer& unfilterer,
               std::uint8_t* unpacked)
      : layout_(layout),
        region_(region),
        gives_alpha_(gives_alpha),
        unfilterer_(unfilterer),
        unpacked_(unpacked) {}

  Layout layout_;
  Rect region_;
  bool gives_alpha_;
  Unfilterer unfilterer_;
  std::uint8_t* unpacked_;
};

}  // namespace feedline::png
