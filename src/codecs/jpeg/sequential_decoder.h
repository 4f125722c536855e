#pragma once

#include <array>
#include <vector>

#include "codecs/jpeg/block_decoder.h"
#include "codecs/jpeg/lockstep.h"
#include "codecs/jpeg/seek_index.h"

namespace feedline::jpeg {

/// Each lane decodes a row from a checkpoint on, and takes the next row that is free when it is
/// done, so a few rows are ready ahead.
class SequentialDecoder final : public BlockDecoder {
 public:
  bool start(const Frame& frame, Rect mcus, IndexStore* indexes) override;
  const Block* next_row() override;
  bool is_sound(const Frame& frame, IndexStore& indexes) override;

  void release_if_large();

 private:
  static constexpr int kRingRows = 2 * Lane::kMost;

  /// The part of a row that a lane is on. It ends at a restart, or else at the rectangle's edge.
  struct Run {
    int row;
    int first_column;
    int end_column;
    std::array<std::int16_t, kMaxComponents> dc;
  };

  bool load(const Frame& frame, IndexStore* indexes);
  Block* blocks_at(int row, int column);
  void begin_run(std::size_t lane, int row, int column, const Checkpoint& start);
  void end_run(std::size_t lane);
  void add_up_dc(const Run& run);

  const Frame* frame_ = nullptr;
  Codebook codebook_;
  Bitstream stream_;
  SeekIndex index_;
  std::vector<std::uint8_t> index_bytes_;

  Rect mcus_;
  int first_column_ = 0;  // The checkpoint at or before mcus_.left.
  std::size_t row_stride_ = 0;
  int next_to_give_ = 0;
  int next_to_begin_ = 0;
  std::size_t busy_ = 0;  // Lanes.
  std::array<Lane, Lane::kMost> lanes_;
  std::array<Run, Lane::kMost> runs_ = {};
  std::vector<Block> blocks_;
};

}  // namespace feedline::jpeg
