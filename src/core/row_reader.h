#pragma once

#include <cstdint>

#include "feedline/view.h"

namespace feedline {

/// An image that gives one region of itself, once, from top to bottom. Rows are used while they
/// are still in the cache, and nothing needs to hold the whole image. Throws DataError.
class RowReader {
 public:
  RowReader() = default;
  RowReader(const RowReader&) = delete;
  RowReader& operator=(const RowReader&) = delete;
  virtual ~RowReader() = default;

  virtual Size size() const = 0;
  virtual int channels() const = 0;

  /// `region` is inside the image and not empty.
  virtual void start(Rect region) = 0;
  /// The region's next row, as packed pixels. Valid until the next call.
  virtual const std::uint8_t* next_row() = 0;
};

/// Pixels that are already in memory, and outlive the reader.
class MemoryReader final : public RowReader {
 public:
  MemoryReader(const std::uint8_t* pixels, Size size, int channels)
      : pixels_(pixels), size_(size), channels_(channels) {}

  Size size() const override { return size_; }
  int channels() const override { return channels_; }
  void start(Rect region) override { region_ = region; }
  const std::uint8_t* next_row() override {
    return pixels_ + (std::int64_t{region_.top++} * size_.width + region_.left) * channels_;
  }

 private:
  const std::uint8_t* pixels_;
  Size size_;
  int channels_;
  Rect region_;
};

}  // namespace feedline
