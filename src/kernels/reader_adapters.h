// Readers that change another reader's rows as they pass.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "core/row_reader.h"
#include "core/scratch.h"
#include "kernels/color.h"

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

  void start(Rect region) override {
    width_ = region.width;
    memory_.release_if_large();
    colors_ = take_row(memory_, width_, 3);
    rgb_->start(region);
  }

  void read_row(Planes<std::uint8_t> row) override {
    rgb_->read_row(colors_);
    gray_into_first_line(colors_, width_);
    std::memcpy(row[0], colors_[0], width_);
  }

 private:
  RowReader* rgb_ = nullptr;
  Scratch<std::uint8_t> memory_;
  Planes<std::uint8_t> colors_ = {};
  std::size_t width_ = 0;
};

/// A window of another reader's image that reaches outside it, where it has one colour. Padding so
/// costs no pass of its own before a resize, and what is cropped away later is never written.
class PaddedReader final : public RowReader {
 public:
  /// `inner` has not started, and must outlive this.
  PaddedReader(RowReader& inner, Rect window, Color fill)
      : inner_(inner), window_(window), fill_(fill) {}

  Size size() const override { return window_.size(); }
  int channels() const override { return inner_.channels(); }

  void start(Rect region) override {
    row_ = window_.top + region.top;
    width_ = region.width;
    const int left = window_.left + region.left;
    shown_.top = std::max(row_, 0);
    shown_.left = std::max(left, 0);
    shown_.height = std::min(row_ + region.height, inner_.size().height) - shown_.top;
    shown_.width = std::min(left + region.width, inner_.size().width) - shown_.left;
    margin_ = shown_.left - left;
    if (shown_.width <= 0) shown_.height = 0;
    if (shown_.height > 0) inner_.start(shown_);
  }

  void read_row(Planes<std::uint8_t> row) override {
    const bool shows_image = row_ >= shown_.top && row_ - shown_.top < shown_.height;
    ++row_;
    if (shows_image) inner_.read_row({row.data + margin_, row.stride, row.channels});
    const int end = shows_image ? margin_ + shown_.width : 0;
    for (int channel = 0; channel < row.channels; ++channel) {
      std::memset(row[channel], fill_[channel], shows_image ? margin_ : 0);
      std::memset(row[channel] + end, fill_[channel], width_ - end);
    }
  }

 private:
  RowReader& inner_;
  Rect window_;
  Color fill_;
  // Of the region that is being read. The first two are in the inner image.
  Rect shown_;
  int row_ = 0;
  int width_ = 0;
  int margin_ = 0;
};

}  // namespace feedline
