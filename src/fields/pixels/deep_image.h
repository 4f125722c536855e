#pragma once

#include <vector>

#include "codecs/codecs.h"
#include "core/levels.h"
#include "feedline/sample.h"
#include "kernels/taps.h"
#include "scene/coordinates.h"
#include "scene/moves.h"

namespace feedline {

/// An image that is wanted at more than 8 bits. It is held whole, as floats, and each move is a
/// plain pass of its own. One thread reuses it for sample after sample. Throws DataError.
class DeepImage {
 public:
  /// `value` is a file or uint8 pixels. The result has `channels`, and is not yet upright. Without
  /// `needs_range`, only the stored numbers can be written.
  void open(const Value& value, int channels, const ImageReading& reading, bool needs_range,
            DecodeMemory& memory);
  Size size() const { return image_.size; }

  void apply(Orientation orientation);
  void apply(const MoveLog& log);

  /// Packed pixels: the stored numbers for kUInt16, and otherwise `levels` of them, with black as
  /// level 0 and white as 255.
  void write(const LevelMap& levels, Value& into) const;

  void release_if_large();

 private:
  const float* pixel(int row, int column) const {
    return &image_.values[(static_cast<std::size_t>(row) * image_.size.width + column) *
                          image_.channels];
  }
  /// Replaces the image with one whose numbers are `number_at(row, column, channel)`.
  template <typename NumberAt>
  void redraw(Size size, int channels, NumberAt number_at);
  void move(const View& view);
  void move(const Warp& warp);
  void resize_axis(bool is_vertical, int length, Filter filter);
  float number_of(std::uint8_t level) const;

  Numbers image_;
  NumberRange range_;
  std::vector<float> spare_;
  Taps taps_;
};

}  // namespace feedline
