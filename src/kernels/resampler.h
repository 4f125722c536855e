#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/row_reader.h"
#include "core/scratch.h"
#include "kernels/canvas.h"
#include "kernels/horizontal.h"
#include "kernels/taps.h"

namespace feedline {

/// One axis of a pass: cut `scaling.input` samples out from `offset` on, resize them, and then
/// pick among the results. Picking is how later crops, flips and padding come for free.
struct AxisJob {
  int offset = 0;
  Scaling scaling;
  std::span<const int> picks;  ///< For each output sample, a resized sample or kFill.
};

/// The fused pass. Each row that the reader gives is filtered horizontally into a small ring, and
/// an output row is blended and written as soon as the ring holds its last tap, so nothing the
/// size of an image is ever stored. One thread uses it, again and again.
class Resampler {
 public:
  /// Asks `reader` for exactly the region that the output depends on.
  void run(RowReader& reader, const AxisJob& rows, const AxisJob& columns, Color fill,
           Canvas& canvas);

 private:
  void prepare(int channels);
  void filter_next_row(RowReader& reader, bool needed);
  void blend_row(int row);
  std::uint8_t* ring_row(int input_row);

  Taps row_taps_;
  Taps column_taps_;
  HorizontalFilter horizontal_;

  Planes<std::uint8_t> input_ = {};
  Planes<std::uint8_t> output_ = {};
  std::size_t ring_stride_ = 0;  // From row to row. Within one, the channels lie as in `output_`.
  std::size_t ring_mask_ = 0;
  int rows_read_ = 0;

  std::vector<int> order_;  // Output rows, by when their input arrives.
  std::vector<int> filled_columns_;
  std::vector<const std::uint8_t*> lines_;
  Scratch<std::uint8_t> input_memory_;
  Scratch<std::uint8_t> output_memory_;
  Scratch<std::uint8_t> ring_;
};

}  // namespace feedline
