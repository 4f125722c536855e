#pragma once

#include <cstdint>

#include "core/planes.h"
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

}  // namespace feedline
