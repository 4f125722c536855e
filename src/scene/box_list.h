#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "feedline/ops/decode.h"
#include "feedline/sample.h"
#include "feedline/scene.h"

namespace feedline {

/// A sample's boxes on their way through the ops, and which of the source's they are.
class BoxList {
 public:
  /// `given` is float32 of shape (boxes, 4). Corners are put in order, since
  /// a box that was dragged from its far corner has negative sides. Throws DataError.
  void open(const Value& given, BoxFormat format);
  void clear();
  /// For boxes that were given as fractions of the image.
  void scale_to(Size image);

  /// Moves the boxes into an image of `size`, and cuts them to it.
  void move(const Matrix& forward, Size size);
  /// Throws DataError unless there is a flag for each box.
  void keep(std::span<const std::uint8_t> flags);

  std::span<Box> boxes() { return boxes_; }
  /// Each remaining box's row in the source's fields.
  std::span<const int> rows() const { return rows_; }

  void release_if_large();

 private:
  std::vector<Box> boxes_;
  std::vector<int> rows_;
};

}  // namespace feedline
