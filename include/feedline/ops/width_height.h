#pragma once

namespace feedline {

/// For the few arguments that torchvision reads width first, unlike a Size. A single number makes
/// a square.
struct WidthHeight {
  constexpr WidthHeight(int side) : width(side), height(side) {}
  constexpr WidthHeight(int across, int down) : width(across), height(down) {}

  int width, height;
};

}  // namespace feedline
