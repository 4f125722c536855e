// What passes between the stages of decoding a lossy WebP.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace feedline::webp {

/// How a block of 4 by 4 pixels is predicted. A whole macroblock takes one of the first four.
enum class BlockMode : std::uint8_t {
  kMean,
  kTrueMotion,
  kVertical,
  kHorizontal,
  kDownRight,
  kVerticalRight,
  kDownLeft,
  kVerticalLeft,
  kHorizontalDown,
  kHorizontalUp,
};
inline constexpr int kBlockModes = 10;

/// A macroblock's blocks are numbered row by row: 16 of luma, 4 of each chroma, and then one that
/// may hold the luma blocks' first coefficients.
inline constexpr int kFirstChromaBlock = 16;
inline constexpr int kLumaDcsBlock = 24;

/// 16 by 16 pixels.
struct Macroblock {
  std::array<BlockMode, 16> luma_modes;  ///< All are the same unless `is_split`.
  BlockMode chroma_mode;
  std::uint8_t segment;
  bool is_split;    ///< Whether each luma block is predicted by itself.
  bool is_skipped;  ///< If so, it has no coefficients at all.
  bool has_residue;
};

/// A macroblock's quantized coefficients, by their place in a block and then by block, so that a
/// vector's lanes take a block each. The top bit of each is its sign, and the rest its magnitude.
struct alignas(64) Coefficients {
  static constexpr int kStride = 32;
  std::array<std::uint16_t, 16 * kStride> values;
};

/// The corner of a picture in YCbCr, whose chroma has half the height and width.
struct YuvPlanes {
  std::uint8_t* luma;
  std::array<std::uint8_t*, 2> chroma;
  std::ptrdiff_t stride;  ///< Of all three.

  YuvPlanes at_macroblock(std::ptrdiff_t row, std::ptrdiff_t column) const {
    const std::ptrdiff_t half = 8 * (row * stride + column);
    return {luma + 2 * half, {chroma[0] + half, chroma[1] + half}, stride};
  }
};

}  // namespace feedline::webp
