#include "codecs/jpeg/band.h"

#include <algorithm>
#include <cstring>

#include "core/arithmetic.h"

namespace feedline::jpeg {
namespace {

constexpr int kRunsPerBand = 16;

}  // namespace

void Band::start(const Frame& frame, const SeekableScan& scan, Rect mcus) {
  frame_ = &frame;
  scan_ = &scan;
  mcus_ = mcus;
  first_column_ = mcus.left - mcus.left % scan.index.spacing();
  row_blocks_ =
      static_cast<std::size_t>(mcus.left + mcus.width - first_column_) * frame.mcu_blocks();
  rows_ = 0;
  rows_given_ = 0;
}

const Block* Band::next_row() {
  if (rows_given_ == rows_ && !decode_rows()) return nullptr;
  const auto unwanted = static_cast<std::size_t>(mcus_.left - first_column_) * frame_->mcu_blocks();
  return &blocks_[rows_given_++ * row_blocks_ + unwanted];
}

bool Band::decode_rows() {
  const int runs_per_row =
      (mcus_.left + mcus_.width - 1 - first_column_) / scan_->index.spacing() + 1;
  rows_ = std::min(divide_up(kRunsPerBand, runs_per_row), mcus_.height);
  rows_given_ = 0;
  blocks_.resize(std::max(blocks_.size(), rows_ * row_blocks_));
  std::memset(blocks_.data(), 0, rows_ * row_blocks_ * sizeof(Block));
  runs_.clear();
  for (int row = 0; row < rows_; ++row) add_runs(mcus_.top + row, &blocks_[row * row_blocks_]);
  mcus_.top += rows_;
  mcus_.height -= rows_;
  return decode_runs(runs_, scan_->codebook, scan_->stream);
}

void Band::add_runs(int row, Block* blocks) {
  const int spacing = scan_->index.spacing();
  const int interval = frame_->restart_interval;
  const int row_start = interval > 0 ? row * frame_->mcus().width : 0;
  const Checkpoint* checkpoint = &scan_->index.at(row, first_column_);
  const int mcu_blocks = frame_->mcu_blocks();
  const int end = mcus_.left + mcus_.width;
  for (int first = first_column_; first < end; first += spacing) {
    const int last = std::min(first + spacing, end);
    Checkpoint start = *checkpoint++;
    // A restart ends a run, and is as good as a checkpoint for the next.
    for (int column = first; column < last;) {
      int count = last - column;
      if (interval > 0) {
        const int mcu = row_start + column;
        if (column > first) start = {scan_->stream.interval_start(mcu / interval)};
        count = std::min(count, interval - mcu % interval);
      }
      runs_.push_back({start, blocks, count * mcu_blocks});
      blocks += runs_.back().block_count;
      column += count;
    }
  }
}

}  // namespace feedline::jpeg
