#include "codecs/jpeg/sequential_decoder.h"

#include <algorithm>
#include <cstring>

#include "codecs/jpeg/segments.h"

namespace feedline::jpeg {

bool SequentialDecoder::load(const Frame& frame, IndexStore* indexes) {
  Bytes rest = frame.file.subspan(frame.data_start);
  stream_.reset(frame.file);
  if (!codebook_.build(frame) ||
      !stream_.add_scan(rest, frame.mcus().height * frame.mcus().width, frame.restart_interval) ||
      rest[1] != kEndOfImage) {
    return false;
  }
  const std::optional<int> spacing = SeekIndex::stored_spacing(frame);
  if (indexes == nullptr || !spacing) {
    index_.reset(frame, SeekIndex::kLeastSpacing);
    return index_.build(frame, codebook_, stream_);
  }
  index_.reset(frame, *spacing);
  index_bytes_.resize(index_.byte_count());
  const ContentKey key = content_key(frame.file);
  if (indexes->find(key, index_bytes_) && index_.parse(index_bytes_, stream_)) return true;
  if (!index_.build(frame, codebook_, stream_)) return false;
  if (index_.serialize(index_bytes_)) indexes->insert(key, index_bytes_);
  return true;
}

bool SequentialDecoder::is_sound(const Frame& frame, IndexStore& indexes) {
  if (const std::optional<int> spacing = SeekIndex::stored_spacing(frame)) {
    index_.reset(frame, *spacing);
    index_bytes_.resize(index_.byte_count());
    if (indexes.find(content_key(frame.file), index_bytes_)) return true;
  }
  return load(frame, &indexes);
}

bool SequentialDecoder::start(const Frame& frame, Rect mcus, IndexStore* indexes) {
  if (!load(frame, indexes)) return false;
  frame_ = &frame;
  mcus_ = mcus;
  first_column_ = mcus.left - mcus.left % index_.spacing();
  const std::size_t columns = mcus.left + mcus.width - first_column_;
  row_stride_ = columns * frame.mcu_blocks() + Lane::kSpareBlocks;
  blocks_.resize(std::max(blocks_.size(), kRingRows * row_stride_));
  next_to_give_ = next_to_begin_ = mcus.top;
  busy_ = 0;
  return true;
}

const Block* SequentialDecoder::next_row() {
  const int row = next_to_give_++;
  const int end_row = std::min(row + kRingRows, mcus_.top + mcus_.height);
  const auto is_ready = [&] {
    return row < next_to_begin_ && std::none_of(runs_.begin(), runs_.begin() + busy_,
                                                [&](const Run& run) { return run.row == row; });
  };
  while (!is_ready()) {
    for (; busy_ < lanes_.size() && next_to_begin_ < end_row; ++next_to_begin_) {
      begin_run(busy_++, next_to_begin_, first_column_, index_.at(next_to_begin_, first_column_));
    }
    if (!run_lanes(std::span(lanes_).first(busy_), codebook_, stream_)) return nullptr;
    for (std::size_t lane = busy_; lane-- > 0;) {
      if (lanes_[lane].is_done()) end_run(lane);
    }
  }
  return blocks_at(row, mcus_.left);
}

Block* SequentialDecoder::blocks_at(int row, int column) {
  const std::size_t skipped = column - first_column_;
  return &blocks_[row % kRingRows * row_stride_ + skipped * frame_->mcu_blocks()];
}

void SequentialDecoder::begin_run(std::size_t lane, int row, int column, const Checkpoint& start) {
  int end = mcus_.left + mcus_.width;
  if (const int interval = frame_->restart_interval; interval > 0) {
    end = std::min(end, column + interval - (row * frame_->mcus().width + column) % interval);
  }
  const std::span blocks(blocks_at(row, column), blocks_at(row, end));
  std::memset(blocks.data(), 0, blocks.size_bytes());
  runs_[lane] = {row, column, end, start.dc};
  lanes_[lane] = Lane(codebook_, stream_, start.bit, blocks);
}

void SequentialDecoder::end_run(std::size_t lane) {
  const Run run = runs_[lane];
  add_up_dc(run);
  if (run.end_column < mcus_.left + mcus_.width) {
    const int mcu = run.row * frame_->mcus().width + run.end_column;
    begin_run(lane, run.row, run.end_column,
              {stream_.interval_start(mcu / frame_->restart_interval)});
  } else {
    --busy_;
    lanes_[lane] = lanes_[busy_];
    runs_[lane] = runs_[busy_];
  }
}

void SequentialDecoder::add_up_dc(const Run& run) {
  const int luma_blocks = frame_->mcu_blocks() - frame_->components + 1;
  const bool has_chroma = frame_->components > 1;
  auto [luma, blue, red] = run.dc;
  const auto add = [](std::int16_t& sum, Block& block) {
    block.slots[0] = sum = static_cast<std::int16_t>(sum + block.slots[0]);
  };
  const Block* end = blocks_at(run.row, run.end_column);
  for (Block* block = blocks_at(run.row, run.first_column); block < end;) {
    for (int count = 0; count < luma_blocks; ++count) add(luma, *block++);
    if (!has_chroma) continue;
    add(blue, *block++);
    add(red, *block++);
  }
}

void SequentialDecoder::release_if_large() {
  stream_.release_if_large();
  index_.release_if_large();
  feedline::release_if_large(index_bytes_);
  feedline::release_if_large(blocks_);
}

}  // namespace feedline::jpeg
