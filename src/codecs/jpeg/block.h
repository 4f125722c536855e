#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "codecs/jpeg/frame.h"

namespace feedline::jpeg {

/// One block's coefficients, in the order that the IDCT's multiply-adds want: see slot_of().
struct alignas(128) Block {
  std::array<std::int16_t, kBlockLength> slots;
};

/// The IDCT takes rows and columns in these pairs: the even frequencies, then the odd ones.
inline constexpr std::array<int, kBlockSide> kPairedOrder = {0, 4, 2, 6, 1, 3, 5, 7};

/// The place in a Block of the coefficient at `natural`, which counts row by row. The two rows of
/// a pair are interleaved. The entropy decoder scatters coefficients anyway, so this costs nothing.
constexpr int slot_of(int natural) {
  const auto rank = [](int line) {
    return static_cast<int>(std::find(kPairedOrder.begin(), kPairedOrder.end(), line) -
                            kPairedOrder.begin());
  };
  const int row = rank(natural / kBlockSide);
  return row / 2 * 2 * kBlockSide + rank(natural % kBlockSide) * 2 + row % 2;
}

/// For each coefficient in the order of the file, its place when counted row by row.
inline constexpr std::array<std::uint8_t, kBlockLength> kZigzag = [] {
  std::array<std::uint8_t, kBlockLength> order = {};
  int next = 0;
  for (int diagonal = 0; diagonal < 2 * kBlockSide - 1; ++diagonal) {
    for (int step = 0; step <= diagonal; ++step) {
      const int row = diagonal % 2 == 1 ? step : diagonal - step;
      const int column = diagonal - row;
      if (row < kBlockSide && column < kBlockSide) order.at(next++) = row * kBlockSide + column;
    }
  }
  return order;
}();

/// For each coefficient in the order of the file, its place in a Block.
inline constexpr std::array<std::uint8_t, kBlockLength> kZigzagSlots = [] {
  std::array<std::uint8_t, kBlockLength> slots = {};
  for (int at = 0; at < kBlockLength; ++at) slots.at(at) = slot_of(kZigzag.at(at));
  return slots;
}();

}  // namespace feedline::jpeg
