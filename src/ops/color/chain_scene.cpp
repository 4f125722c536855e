#include "ops/color/chain_scene.h"

#include <algorithm>
#include <cstring>

#include "core/planes.h"
#include "kernels/warp.h"

namespace feedline {
namespace {

/// Fills `to` with the window of `from` that starts at (top, left), and with `fill` outside it.
void copy_window(Pixels from, int top, int left, Color fill, Pixels to) {
  const std::size_t step = to.channels;
  const std::size_t row_bytes = to.row_bytes();
  for (std::size_t x = 0; x < row_bytes; x += step) std::memcpy(to.data + x, fill.data(), step);
  for (int row = 1; row < to.size.height; ++row) {
    std::memcpy(to.data + row * row_bytes, to.data, row_bytes);
  }
  const int first = std::max(0, -left);
  const int end = std::min(to.size.width, from.size.width - left);
  const int bottom = std::min(to.size.height, from.size.height - top);
  for (int row = std::max(0, -top); row < bottom && first < end; ++row) {
    std::memcpy(to.data + row * row_bytes + first * step,
                from.data + (top + row) * from.row_bytes() + (left + first) * step,
                (end - first) * step);
  }
}

}  // namespace

void ChainScene::apply(const View& view) {
  const auto [from, to] = redraw(channels());
  copy_window(from, view.window.top, view.window.left, view.fill, to);
}

void ChainScene::apply(const Warp& warp) {
  const Pixels image = pixels();
  Pixels framed = {nullptr, {image.size.height + 2, image.size.width + 2}, image.channels};
  framed_.resize(framed.bytes() + kLineSlack);
  framed.data = framed_.data();
  copy_window(image, -1, -1, warp.fill, framed);

  Warp from_frame = warp;
  for (int i = 0; i < 6; ++i) from_frame.to_input[i] += warp.to_input[6 + i % 3];
  warp_pixels(framed, from_frame, image);
}

}  // namespace feedline
