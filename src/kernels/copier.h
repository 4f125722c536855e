#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/row_reader.h"
#include "core/scratch.h"
#include "kernels/canvas.h"

namespace feedline {

/// The fused pass when nothing is resized: it crops, pads and flips by copying stretches of rows.
/// One thread uses it, again and again.
class Copier {
 public:
  /// `rows` and `columns` hold, for each of the output's, one of the reader's or kFill.
  void run(RowReader& reader, std::span<const int> rows, std::span<const int> columns, Color fill,
           Canvas& canvas);

 private:
  /// Neighbouring output columns that come from neighbouring input columns, or are all filled.
  struct Stretch {
    int to;
    int from;
    int length;
    bool reversed;
  };

  void order_rows(std::span<const int> rows);
  void find_stretches(std::span<const int> columns);
  void copy_row(Planes<std::uint8_t> from, int left, Color fill, Planes<std::uint8_t> to) const;

  std::vector<Stretch> stretches_;
  std::vector<int> order_;  // Output rows, by when their input arrives.
  Scratch<std::uint8_t> input_;
  Scratch<std::uint8_t> output_;
};

}  // namespace feedline
