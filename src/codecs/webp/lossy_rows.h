// The fast way through a lossy WebP, to the same pixels as libwebp's.
#pragma once

#include <cstdint>
#include <optional>

#include "codecs/bytes.h"
#include "codecs/webp/macroblock.h"
#include "core/planes.h"
#include "core/scratch.h"
#include "feedline/view.h"

namespace feedline::webp {

/// A region's rows in RGB, from top to bottom.
class LossyRows {
 public:
  /// Decodes what the region depends on, into `scratch`, which it borrows. `frame` is the content
  /// of a "VP8 " chunk. Gives nothing for a frame that is damaged or unusual, for a region that is
  /// not inside it, or on a processor without vectors: libwebp must then judge it.
  /// Unless the frame is known to be sound, it reads all of it.
  static std::optional<LossyRows> open(Bytes frame, Rect region, bool is_sound,
                                       Scratch<std::uint8_t>& scratch);

  /// Each line needs kLineSlack to spare.
  void read_row(Planes<std::uint8_t> row);
  /// In place of read_row(). Valid until the next call.
  const std::uint8_t* next_packed_row();

 private:
  LossyRows(const YuvPlanes& planes, Size size, Rect region, std::uint8_t* work)
      : planes_(planes), size_(size), region_(region), work_(work) {}

  YuvPlanes planes_;
  Size size_;
  Rect region_;  // Its top moves down as rows are read.
  std::uint8_t* work_;
};

}  // namespace feedline::webp
