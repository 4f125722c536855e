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

/// The tables that scans can name. One that the file has not defined is empty.
struct HuffmanTables {
  static constexpr int kCount = 4;

  std::array<HuffmanSpec, kCount> dc;
  std::array<HuffmanSpec, kCount> ac;
};

struct Component {
  int id = 0;
  Size blocks;                                ///< In one MCU.
  std::span<const std::uint16_t> quantizers;  ///< Row by row.
  int dc_table = 0;                           ///< In a sequential frame, as is the next.
  int ac_table = 0;
};

/// The header of a JPEG that we can decode ourselves: 8-bit and Huffman-coded; progressive, or
/// sequential in one scan; grey, or YCbCr at 4:4:4, 4:2:2 or 4:2:0. It borrows from the reader that
/// parsed it.
struct Frame {
  Bytes file;
  Size size;
  bool is_progressive = false;
  int components = 0;
  std::array<Component, kMaxComponents> component = {};

  // As they stand at the first scan.
  HuffmanTables tables = {};
  int restart_interval = 0;    ///< In MCUs; zero for none.
  std::size_t scan_start = 0;  ///< Of its marker, in the file.
  std::size_t data_start = 0;  ///< Of its coded data.

  Size luma_blocks() const { return component[0].blocks; }
  int mcu_blocks() const { return luma_blocks().height * luma_blocks().width + components - 1; }
  /// Which component a block of the MCU belongs to.
  int component_of(int block) const { return std::max(0, block - (mcu_blocks() - components)); }
  /// The first of a component's blocks in the MCU. For one past the last, it is their number.
  int first_block_of(int index) const { return index == 0 ? 0 : mcu_blocks() - components + index; }
  Size mcus() const {
    const int height = luma_blocks().height * kBlockSide;
    const int width = luma_blocks().width * kBlockSide;
    return {(size.height + height - 1) / height, (size.width + width - 1) / width};
  }
};

}  // namespace feedline::jpeg
