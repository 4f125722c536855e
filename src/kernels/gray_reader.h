#pragma once

#include <cstddef>
#include <cstdint>

#include "core/row_reader.h"
#include "core/scratch.h"

namespace feedline {

/// Another reader's RGB as one channel, exactly as Pillow's convert("L") weighs it. One thread
/// reuses it for image after image.
class GrayReader final : public RowReader {
 public:
  /// `rgb` has three channels, has not started, and must outlive the reading.
  void open(RowReader& rgb) { rgb_ = &rgb; }

  Size size() const override { return rgb_->size(); }
  int channels() const override { return 1; }
  bool try_shrink(int factor) override { return rgb_->try_shrink(factor); }
  void start(Rect region) override;
  void read_row(Planes<std::uint8_t> row) override;

 private:
  RowReader* rgb_ = nullptr;
  Scratch<std::uint8_t> memory_;
  Planes<std::uint8_t> colors_ = {};
  std::size_t width_ = 0;
};

}  // namespace feedline
