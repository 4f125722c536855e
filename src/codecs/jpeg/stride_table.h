#pragma once

#include <array>
#include <cstdint>

#include "codecs/jpeg/huffman.h"

namespace feedline::jpeg {

/// Steps over as many AC symbols as one lookup can tell, typically two or three, without decoding
/// their values.
class StrideTable {
 public:
  struct Stride {
    std::uint8_t bits;  ///< At most HuffmanTable::kMostQuickBits.
    /// Under 64, plus kToEnd if the last symbol is an end of block. For a rare symbol it is 255.
    std::uint8_t advance;
    std::uint16_t magnitude;  ///< At least the sum of the values' magnitudes.
  };

  explicit StrideTable(const HuffmanTable& table);

  const Stride& look_up(std::uint64_t window) const {
    return strides_[window >> (64 - HuffmanTable::kLookupBits)];
  }

 private:
  std::array<Stride, 1U << HuffmanTable::kLookupBits> strides_;
};

}  // namespace feedline::jpeg
