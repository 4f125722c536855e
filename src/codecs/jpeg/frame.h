#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "codecs/bytes.h"
#include "feedline/view.h"

namespace feedline::jpeg {

inline constexpr int kBlockSide = 8;
inline constexpr int kBlockLength = 64;
inline constexpr int kMaxComponents = 3;
inline constexpr int kMaxMcuBlocks = 6;

/// A Huffman table as a file states it.
struct HuffmanSpec {
  Bytes counts;   ///< Of codes of length 1 to 16.
  Bytes symbols;  ///< All 256 places, of which the counts say how many are used.
};

struct Component {
  Size blocks;                                ///< In one MCU.
  std::span<const std::uint16_t> quantizers;  ///< Row by row.
  HuffmanSpec dc;
  HuffmanSpec ac;
};

/// The header of a JPEG that we can decode ourselves: 8-bit, sequential, Huffman-coded, in one
/// scan; grey, or YCbCr at 4:4:4, 4:2:2 or 4:2:0. It borrows from the reader that parsed it.
struct Frame {
  Size size;
  int components = 0;
  std::array<Component, kMaxComponents> component = {};
  int restart_interval = 0;  ///< In MCUs; zero for none.
  Bytes scan = {};           ///< From the scan's first byte to the file's end.

  Size luma_blocks() const { return component[0].blocks; }
  int mcu_blocks() const { return luma_blocks().height * luma_blocks().width + components - 1; }
  /// Which component a block of the MCU belongs to.
  int component_of(int block) const { return std::max(0, block - (mcu_blocks() - components)); }
  Size mcus() const {
    const int height = luma_blocks().height * kBlockSide;
    const int width = luma_blocks().width * kBlockSide;
    return {(size.height + height - 1) / height, (size.width + width - 1) / width};
  }
};

}  // namespace feedline::jpeg
