#pragma once

#include <vector>

#include "codecs/jpeg/lockstep.h"

namespace feedline::jpeg {

/// A file that is ready for seeking.
struct SeekableScan {
  Codebook codebook;
  Bitstream stream;
  SeekIndex index;
};

/// The coefficients of a rectangle of MCUs, from top to bottom. It decodes a few rows at a time:
/// enough runs to keep the lanes busy, and few enough blocks to stay in the cache.
class Band {
 public:
  /// Borrows the first two arguments.
  void start(const Frame& frame, const SeekableScan& scan, Rect mcus);

  /// The blocks of the next row of MCUs, in the file's order. Valid until the next call. Null if
  /// they cannot be decoded.
  const Block* next_row();

 private:
  bool decode_rows();
  void add_runs(int row, Block* blocks);

  const Frame* frame_ = nullptr;
  const SeekableScan* scan_ = nullptr;
  Rect mcus_;             // What is left to decode.
  int first_column_ = 0;  // The checkpoint at or before mcus_.left.
  std::size_t row_blocks_ = 0;
  int rows_ = 0;
  int rows_given_ = 0;
  std::vector<Run> runs_;
  std::vector<Block> blocks_;
};

}  // namespace feedline::jpeg
