#pragma once

#include <cstdint>
#include <vector>

#include "codecs/jpeg/block.h"
#include "core/scratch.h"

namespace feedline::jpeg {

/// One component's samples for a region of the image, at the output's resolution. It keeps the two
/// latest rows of MCUs, since upsampling reaches one line across their border.
class ComponentRows {
 public:
  /// `region` is in the image as shrunk by `shrink`.
  void plan(const Frame& frame, int component, int shrink, Rect region);
  /// The MCUs that the region needs of this component.
  Rect mcus() const;
  /// `first_mcu` is the column of the first MCU that add_mcu_row() will be given.
  void start(int first_mcu);

  /// The last row of MCUs that an output row needs.
  int last_mcu_row_for(int row) const;
  /// False as for transform_blocks().
  bool add_mcu_row(int mcu_row, const Block* blocks);

  /// From the region's left edge on. Valid until the next call.
  const std::int16_t* line(int row);

 private:
  std::int16_t* stored_line(int line);
  int far_line(int row) const;

  // Fixed by the frame.
  Block quantizers_ = {};
  Size blocks_;          // In an MCU.
  int first_block_ = 0;  // In an MCU.
  int mcu_blocks_ = 0;
  int side_ = 0;        // Of a transformed block.
  Size doublings_;      // Zero or one on each axis.
  bool smooth_ = true;  // Or samples are just repeated.
  Size size_;           // In samples.

  // Fixed by the region.
  Rect region_;
  Rect needed_;  // In samples.
  int first_block_column_ = 0;
  std::vector<int> offsets_;  // Of each block of a line, from the MCU row's first.
  std::vector<const Block*> sources_;
  std::ptrdiff_t stride_ = 0;
  std::int16_t* lines_ = nullptr;
  Scratch<std::int16_t> line_memory_;
  Scratch<std::int16_t> upsampled_;
};

}  // namespace feedline::jpeg
