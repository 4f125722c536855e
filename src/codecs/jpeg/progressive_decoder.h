#pragma once

#include <utility>
#include <vector>

#include "codecs/jpeg/block_decoder.h"
#include "codecs/jpeg/progressive_scan.h"

namespace feedline::jpeg {

/// It decodes the whole rectangle at the start, scan by scan. Its seek index is the RowStart of
/// each row of each scan in turn.
class ProgressiveDecoder final : public BlockDecoder {
 public:
  bool start(const Frame& frame, Rect mcus, IndexStore* indexes) override;
  const Block* next_row() override { return std::exchange(next_row_, next_row_ + row_stride_); }
  bool is_sound(const Frame& frame, IndexStore& indexes) override {
    return start(frame, {}, &indexes);
  }

  void release_if_large();

 private:
  Bitstream stream_;
  std::vector<Scan> scans_;
  std::vector<RowStart> rows_;
  std::vector<std::uint64_t> nonzero_;
  std::vector<Block> blocks_;
  const Block* next_row_ = nullptr;
  std::size_t row_stride_ = 0;
};

}  // namespace feedline::jpeg
