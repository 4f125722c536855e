#pragma once

#include "codecs/raster.h"
#include "codecs/tiff/file.h"

namespace feedline::tiff {

/// How a page's samples lie, and what they mean.
struct Layout {
  enum class Colors : std::uint8_t {
    kAsStored,
    kInverted,       ///< Grey in which zero is white.
    kPremultiplied,  ///< By the alpha that follows them.
    kCmyk,
    kYCbCr,  ///< Perhaps subsampled. Only libtiff's RGBA interface converts it.
  };

  RasterHeader header;
  Colors colors = Colors::kAsStored;
  int bits = 8;  ///< Of a sample.
  bool is_signed = false;
  int samples = 1;       ///< Of a pixel.
  int used_samples = 1;  ///< The first so many decide its colour.
  bool planar = false;   ///< Whether each of a pixel's samples is in a block of its own.
  bool tiled = false;
  Size block;  ///< Of a tile or a strip.
};

/// Throws DataError for a form that is not decoded. Sets up the decoder to match.
Layout read_layout(File& file);

}  // namespace feedline::tiff
