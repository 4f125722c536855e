#pragma once

#include <cstddef>
#include <cstdint>

#include "core/arithmetic.h"
#include "core/planes.h"
#include "core/scratch.h"
#include "feedline/view.h"

namespace feedline {

/// An image that gives one region of itself, once, from top to bottom. Rows are used while they
/// are still in the cache, and nothing needs to hold the whole image. Throws DataError.
class RowReader {
 public:
  RowReader() = default;
  RowReader(const RowReader&) = delete;
  RowReader& operator=(const RowReader&) = delete;
  virtual ~RowReader() = default;

  virtual Size size() const = 0;
  virtual int channels() const = 0;

  /// Before start(): shrinks the image by `factor`, which is 2, 4 or 8, if that makes it cheaper to
  /// read. Says whether it did. size() is then rounded up.
  virtual bool try_shrink(int /*factor*/) { return false; }

  /// `region` is inside the image and not empty.
  virtual void start(Rect region) = 0;
  /// Writes the region's next row. Each line needs kLineSlack to spare.
  virtual void read_row(Planes<std::uint8_t> row) = 0;
};

/// Room for a row of `width` pixels, with the slack that a RowReader needs after each line.
inline Planes<std::uint8_t> take_row(Scratch<std::uint8_t>& memory, std::size_t width,
                                     int channels) {
  const std::size_t stride = round_up(width + kLineSlack, kLineSlack);
  return {memory.take(stride * channels), static_cast<std::ptrdiff_t>(stride), channels};
}

}  // namespace feedline
