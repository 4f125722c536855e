#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "codecs/webp/frame_header.h"
#include "codecs/webp/macroblock.h"

namespace feedline::webp {

/// Makes macroblocks' pixels: a prediction from their neighbours, plus their residue.
class Reconstructor {
 public:
  /// 4 by 4 pixels, row by row.
  struct alignas(16) Block {
    std::array<std::uint8_t, 16> pixels;
  };
  /// The blocks along one side of a macroblock, as they are before the loop filter: four of luma
  /// and two of each chroma.
  using Side = std::array<Block, 8>;

  struct Neighbours {
    std::vector<Side> above;
    Side left;
    Side above_left;
  };

  /// False on a processor without vectors. Nothing else here, nor the loop filter or the colour
  /// conversion, may then be called.
  static bool is_supported();

  explicit Reconstructor(int columns);

  /// Takes the macroblocks in order. A row may end early if the next ends earlier still. It may
  /// set `has_residue`. Returns false if the coefficients are larger than any
  /// picture needs: the transform could then overflow, and libwebp's builds differ in how.
  bool add(int row, int column, const Segment& segment, Macroblock& macroblock,
           const Coefficients& coefficients, const YuvPlanes& planes);

 private:
  Neighbours neighbours_;
};

}  // namespace feedline::webp
