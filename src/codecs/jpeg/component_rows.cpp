#include "codecs/jpeg/component_rows.h"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

#include "codecs/jpeg/color.h"
#include "codecs/jpeg/idct.h"

namespace feedline::jpeg {
namespace {

constexpr int kLeftMargin = 32;  // One sample would do. This keeps the lines aligned.

constexpr std::array<std::uint8_t, kBlockLength> kSlots = [] {
  std::array<std::uint8_t, kBlockLength> slots = {};
  for (int natural = 0; natural < kBlockLength; ++natural) slots.at(natural) = slot_of(natural);
  return slots;
}();

/// The first sample and the count that cover some output pixels, with the filter's reach.
std::pair<int, int> samples_for(int first, int count, int doublings, int samples) {
  const int begin = std::max(first - doublings, 0) >> doublings;
  const int last = std::min((first + count - 1 + doublings) >> doublings, samples - 1);
  return {begin, last - begin + 1};
}

/// The first cell and the count that cover some samples.
std::pair<int, int> cells_for(int first, int count, int cell) {
  return {first / cell, (first + count - 1) / cell - first / cell + 1};
}

}  // namespace

void ComponentRows::plan(const Frame& frame, int component, int shrink, Rect region) {
  const Size luma = frame.luma_blocks();
  blocks_ = frame.component[component].blocks;
  mcu_blocks_ = frame.mcu_blocks();
  first_block_ = frame.first_block_of(component);
  for (int natural = 0; natural < kBlockLength; ++natural) {
    quantizers_.slots[kSlots[natural]] =
        static_cast<std::int16_t>(frame.component[component].quantizers[natural]);
  }

  // These are libjpeg's rules. Shrunk 4:2:0 takes a larger IDCT for chroma instead of upsampling,
  // and at an eighth of the size nothing is smoothed.
  side_ = kBlockSide / shrink;
  smooth_ = side_ > 1;
  doublings_ = {luma.height / blocks_.height - 1, luma.width / blocks_.width - 1};
  if (shrink > 1 && doublings_ == Size(1, 1)) {
    side_ *= 2;
    doublings_ = {0, 0};
  }
  const auto shrunk = [&](int pixels, int doublings) {
    return (pixels - 1) / (shrink << doublings) + 1;
  };
  size_ = {shrunk(frame.size.height, doublings_.height),
           shrunk(frame.size.width, doublings_.width)};

  region_ = region;
  std::tie(needed_.top, needed_.height) =
      samples_for(region.top, region.height, doublings_.height, size_.height);
  std::tie(needed_.left, needed_.width) =
      samples_for(region.left, region.width, doublings_.width, size_.width);
}

Rect ComponentRows::mcus() const {
  const auto [top, height] = cells_for(needed_.top, needed_.height, blocks_.height * side_);
  const auto [left, width] = cells_for(needed_.left, needed_.width, blocks_.width * side_);
  return {top, left, height, width};
}

void ComponentRows::start(int first_mcu) {
  const auto [first, count] = cells_for(needed_.left, needed_.width, side_);
  first_block_column_ = first;
  offsets_.clear();
  for (int column = first; column < first + count; ++column) {
    offsets_.push_back((column / blocks_.width - first_mcu) * mcu_blocks_ + first_block_ +
                       column % blocks_.width);
  }
  offsets_.resize(round_up(offsets_.size(), kMostBlocksAtOnce), int{offsets_.back()});
  sources_.resize(offsets_.size());

  stride_ = round_up<std::ptrdiff_t>(kLeftMargin + std::ssize(offsets_) * side_ + kLeftMargin + 1,
                                     kLeftMargin);
  lines_ = line_memory_.take(stride_ * 2 * blocks_.height * side_ + kLineSlack) + kLeftMargin;
  upsampled_.take(region_.width + 2 * kLineSlack);
}

int ComponentRows::far_line(int row) const {
  return std::clamp(row / 2 + (row % 2 == 0 ? -1 : 1), 0, size_.height - 1);
}

int ComponentRows::last_mcu_row_for(int row) const {
  const int line = doublings_.height == 0 ? row : std::max(row / 2, far_line(row));
  return line >> std::countr_zero(static_cast<unsigned>(blocks_.height * side_));
}

std::int16_t* ComponentRows::stored_line(int line) {
  return lines_ + (line & (2 * blocks_.height * side_ - 1)) * stride_;
}

bool ComponentRows::add_mcu_row(int mcu_row, const Block* blocks) {
  for (int block_row = 0; block_row < blocks_.height; ++block_row) {
    const int first_line = (mcu_row * blocks_.height + block_row) * side_;
    if (first_line + side_ <= needed_.top || first_line >= needed_.top + needed_.height) continue;
    const Block* first = blocks + std::ptrdiff_t{block_row} * blocks_.width;
    std::transform(offsets_.begin(), offsets_.end(), sources_.begin(),
                   [&](int offset) { return first + offset; });
    if (!transform_blocks(sources_, quantizers_, side_, stored_line(first_line), stride_))
      return false;

    // Beyond the image's edges, upsampling sees the edge sample again.
    for (int line = 0; doublings_.width > 0 && line < side_; ++line) {
      std::int16_t* samples = stored_line(first_line + line);
      const int end = size_.width - first_block_column_ * side_;
      if (needed_.left == 0) samples[-1] = samples[0];
      if (needed_.left + needed_.width == size_.width) samples[end] = samples[end - 1];
    }
  }
  return true;
}

const std::int16_t* ComponentRows::line(int row) {
  const int skipped = (region_.left >> doublings_.width) - first_block_column_ * side_;
  const std::int16_t* near = stored_line(row >> doublings_.height) + skipped;
  if (doublings_.width == 0) return near;

  const int odd_start = region_.left % 2;
  const int count = (odd_start + region_.width + 1) / 2;
  std::int16_t* upsampled = upsampled_.data();
  if (smooth_) {
    upsample_line(near, doublings_.height > 0 ? stored_line(far_line(row)) + skipped : nullptr,
                  count, upsampled);
  } else {
    for (int x = 0; x < 2 * count; ++x) upsampled[x] = near[x / 2];
  }
  return upsampled + odd_start;
}

}  // namespace feedline::jpeg
