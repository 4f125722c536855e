#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "codecs/raster.h"

namespace feedline {

/// For a library that decodes the whole image at once, into packed pixels.
class WholeRaster : public Raster {
 public:
  const std::uint8_t* next_row() override {
    std::uint8_t* row = std::exchange(next_, next_ + stride_);
    if (gives_alpha_) {
      keep_alpha(row, width_, stored_channels_ * size_of(header_.dtype));
    } else if (stored_channels_ != header_.channels) {
      visit_number_type(header_,
                        [&](auto zero) { keep_colours(reinterpret_cast<decltype(zero)*>(row)); });
    }
    return row;
  }

 protected:
  /// Numbers of the header's type. Alpha is last, and grey may come as three equal colours.
  struct Pixels {
    std::uint8_t* data;
    std::size_t stride;  ///< In bytes.
    int channels;
  };

  /// Ends start(). The pixels are overwritten as they are given.
  void give(const Pixels& pixels, Rect region) {
    stride_ = pixels.stride;
    stored_channels_ = pixels.channels;
    width_ = region.width;
    next_ = pixels.data + region.top * stride_ +
            size_of(header_.dtype) * stored_channels_ * region.left;
  }

 private:
  template <typename Number>
  void keep_colours(Number* row) const {
    const std::size_t width = width_;
    const std::size_t step = stored_channels_;
    if (header_.channels == 1) {
      for (std::size_t x = 1; x < width; ++x) row[x] = row[step * x];
      return;
    }
    for (std::size_t x = 1; x < width; ++x) {
      for (std::size_t channel = 0; channel < 3; ++channel) {
        row[3 * x + channel] = row[step * x + channel];
      }
    }
  }

  std::uint8_t* next_ = nullptr;
  std::size_t stride_ = 0;
  std::size_t width_ = 0;
  int stored_channels_ = 0;
};

}  // namespace feedline
