#pragma once

#include <cstdint>
#include <vector>

#include "feedline/view.h"

namespace feedline::synthetic {

/// Packed pixels.
struct Image {
  Size size;
  int channels = 3;
  std::vector<std::uint8_t> pixels;

  std::uint8_t at(int row, int column, int channel) const {
    return pixels[(static_cast<std::size_t>(row) * size.width + column) * channels + channel];
  }
  bool operator==(const Image&) const = default;
};

/// An RGB image with a photograph's statistics: overlapping shapes of all sizes, with sharp edges,
/// shading, texture and sensor noise. It compresses, and so decodes, about as a photograph does.
Image make_photo(Size size, std::uint64_t seed);

}  // namespace feedline::synthetic
