#include "codecs/jpeg/stride_table.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace feedline::jpeg {
namespace {

constexpr int kLookupBits = HuffmanTable::kLookupBits;
constexpr StrideTable::Stride kRare = {0, 255, 0};
// Up to this length, two different symbols cannot have the same entry.
constexpr int kMostDistinctBits = 16;

StrideTable::Stride stride_from(const HuffmanTable& table, std::uint64_t window) {
  int bits = 0;
  int advance = 0;
  int magnitude = 0;
  while (bits < kLookupBits && advance < HuffmanTable::kToEnd) {
    // The bits beyond the lookup are unknown. A symbol counts if it is the same whatever they are.
    const std::uint64_t least = window << bits;
    const std::uint64_t most = least | ~std::uint64_t{0} >> (kLookupBits - bits);
    const HuffmanTable::Entry& entry = table.look_up(least);
    const bool is_certain =
        entry.bits != 0 && entry.bits <= kMostDistinctBits &&
        std::bit_cast<std::uint32_t>(entry) == std::bit_cast<std::uint32_t>(table.look_up(most));
    if (!is_certain || bits + entry.bits > HuffmanTable::kMostQuickBits ||
        advance + entry.advance % HuffmanTable::kToEnd >= kBlockLength) {
      break;
    }
    bits += entry.bits;
    advance += entry.advance;
    magnitude += std::max(std::abs(entry.value(least)), std::abs(entry.value(most)));
  }
  if (bits == 0) return kRare;
  return {static_cast<std::uint8_t>(bits), static_cast<std::uint8_t>(advance),
          static_cast<std::uint16_t>(magnitude)};
}

}  // namespace

StrideTable::StrideTable(const HuffmanTable& table) {
  for (std::uint64_t index = 0; index < strides_.size(); ++index) {
    strides_[index] = stride_from(table, index << (64 - kLookupBits));
  }
}

}  // namespace feedline::jpeg
