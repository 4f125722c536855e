#include "kernels/gray_reader.h"

namespace feedline {

void GrayReader::start(Rect region) {
  width_ = region.width;
  const std::size_t stride = round_up(width_ + kLineSlack, kLineSlack);
  memory_.release_if_large();
  colors_ = {memory_.take(3 * stride), static_cast<std::ptrdiff_t>(stride), 3};
  rgb_->start(region);
}

void GrayReader::read_row(Planes<std::uint8_t> row) {
  rgb_->read_row(colors_);
  const std::uint8_t* red = colors_[0];
  const std::uint8_t* green = colors_[1];
  const std::uint8_t* blue = colors_[2];
  std::uint8_t* gray = row[0];
  // Rec. 601's weights, in 16 fractional bits.
  for (std::size_t x = 0, width = width_; x < width; ++x) {
    gray[x] = (red[x] * 19595U + green[x] * 38470U + blue[x] * 7471U + 0x8000U) >> 16U;
  }
}

}  // namespace feedline
