#include "kernels/gray_reader.h"

#include <cstring>

#include "kernels/color.h"
#include "kernels/row_memory.h"

namespace feedline {

void GrayReader::start(Rect region) {
  width_ = region.width;
  memory_.release_if_large();
  colors_ = take_row(memory_, width_, 3);
  rgb_->start(region);
}

void GrayReader::read_row(Planes<std::uint8_t> row) {
  rgb_->read_row(colors_);
  gray_into_first_line(colors_, width_);
  std::memcpy(row[0], colors_[0], width_);
}

}  // namespace feedline
