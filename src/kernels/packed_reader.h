#pragma once

#include <algorithm>
#include <cstdint>

#include "core/row_reader.h"
#include "kernels/interleave.h"

namespace feedline {

/// A reader whose rows come as packed pixels.
class PackedReader : public RowReader {
 public:
  void start(Rect region) final {
    width_ = region.width;
    start_packed(region);
  }
  void read_row(Planes<std::uint8_t> row) final { split_pixels(next_packed_row(), width_, row); }

 private:
  virtual void start_packed(Rect region) = 0;
  /// Valid until the next call.
  virtual const std::uint8_t* next_packed_row() = 0;

  int width_ = 0;
};

/// Pixels that are already in memory, and outlive the reader.
class MemoryReader final : public PackedReader {
 public:
  MemoryReader(const std::uint8_t* pixels, Size size, int channels)
      : pixels_(pixels), size_(size), channels_(channels) {}

  Size size() const override { return size_; }
  int channels() const override { return channels_; }

 private:
  void start_packed(Rect region) override { region_ = region; }
  const std::uint8_t* next_packed_row() override {
    const std::int64_t stride = std::int64_t{size_.width} * channels_;
    const std::uint8_t* row =
        pixels_ + region_.top++ * stride + std::int64_t{region_.left} * channels_;
    // The CPU does not foresee the jump from the end of a crop's row to the start of the next.
    constexpr int kRowsAhead = 2;
    if (region_.width < size_.width && region_.top + kRowsAhead <= size_.height) {
      for (int at = 0; at < std::min(region_.width, 512) * channels_; at += 64) {
        __builtin_prefetch(row + kRowsAhead * stride + at);
      }
    }
    return row;
  }

  const std::uint8_t* pixels_;
  Size size_;
  int channels_;
  Rect region_;
};

}  // namespace feedline
