#include "codecs/jpeg/progressive_decoder.h"

namespace feedline::jpeg {
namespace {

constexpr std::size_t kMostPercentOfFile = 15;

}  // namespace

bool ProgressiveDecoder::start(const Frame& frame, Rect mcus, IndexStore* indexes) {
  const auto block_count =
      static_cast<std::size_t>(frame.mcus().height) * frame.mcus().width * frame.mcu_blocks();
  // Each block's DC takes a bit at least, so a short file cannot claim much memory.
  if (block_count > 8 * frame.file.size() || !read_progression(frame, scans_, stream_))
    return false;
  std::size_t row_count = 0;
  for (const Scan& scan : scans_) row_count += scan.units.height;
  rows_.resize(row_count);
  const std::span index(reinterpret_cast<std::uint8_t*>(rows_.data()),
                        row_count * sizeof(RowStart));
  const bool keeps_index = indexes != nullptr && index.size() + IndexStore::kOverheadBytes <=
                                                     frame.file.size() * kMostPercentOfFile / 100;
  const ContentKey key = keeps_index ? content_key(frame.file) : ContentKey{};
  const bool has_index = keeps_index && indexes->find(key, index);
  if (has_index && mcus.height == 0) return true;

  row_stride_ = static_cast<std::size_t>(mcus.width) * frame.mcu_blocks();
  blocks_.assign(row_stride_ * mcus.height, {});
  next_row_ = blocks_.data();
  nonzero_.assign(block_count, 0);
  const Coefficients into = {&frame, mcus, blocks_.data(), nonzero_.data()};
  std::span<RowStart> rows = rows_;
  for (const Scan& scan : scans_) {
    if (!(has_index ? seek_in_scan(scan, stream_, into, rows)
                    : walk_scan(scan, stream_, into, rows))) {
      return false;
    }
    rows = rows.subspan(scan.units.height);
  }
  if (keeps_index && !has_index) indexes->insert(key, index);
  return true;
}

void ProgressiveDecoder::release_if_large() {
  stream_.release_if_large();
  feedline::release_if_large(rows_);
  feedline::release_if_large(nonzero_);
  feedline::release_if_large(blocks_);
}

}  // namespace feedline::jpeg
