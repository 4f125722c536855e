#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "codecs/jpeg/frame.h"

namespace feedline::jpeg {

/// The eight bytes at `bytes`, the first one on top.
inline std::uint64_t load_bits(const std::uint8_t* bytes) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes, sizeof(bits));
  return __builtin_bswap64(bits);
}

/// A code and the value bits after it.
struct Symbol {
  int bits;     ///< Of both. Zero if they are no valid code.
  int advance;  ///< Coefficients that it accounts for: the zeros it skips, and one more.
  std::int16_t value;
};

/// Decodes the symbol at the top of a 64-bit window.
class HuffmanTable {
 public:
  static constexpr int kLookupBits = 11;
  /// Three symbols of this length fit the 56 bits that a refill guarantees.
  static constexpr int kMostQuickBits = 18;
  /// The advance of an end-of-block code: past the end from anywhere.
  static constexpr int kToEnd = kBlockLength;

  /// A symbol whose code and sign are within the lookup. Its value is then all its bits, taken as
  /// one number, plus a constant, so even a long value needs no branch and no mask.
  ///
  /// Any other has no bits and an advance of kToEnd. So the one test for the end of a block also
  /// catches these, which must then go through decode_rare().
  struct Entry {
    std::uint8_t bits;
    std::uint8_t advance;
    std::uint16_t addend;

    std::int16_t value(std::uint64_t window) const {
      return static_cast<std::int16_t>((window >> (-unsigned{bits} % 64U)) + addend);
    }
  };

  /// False for a table that libjpeg would refuse.
  bool build(const HuffmanSpec& spec, bool is_dc);

  const Entry& look_up(std::uint64_t window) const {
    return entries_[window >> (64 - kLookupBits)];
  }
  [[gnu::cold]] Symbol decode_rare(std::uint64_t window) const;

  Symbol decode(std::uint64_t window) const {
    const Entry& entry = look_up(window);
    if (entry.bits == 0) return decode_rare(window);
    return {entry.bits, entry.advance, entry.value(window)};
  }

  /// A cursor is a Block's address plus the count of its coefficients that are accounted for, in
  /// bytes. This gives the distance from it to the last of those. It is the same for all tables,
  /// and is kept in each so that the decoder needs no register to find it.
  std::ptrdiff_t to_coefficient(const std::byte* cursor) const {
    return to_coefficient_[static_cast<std::uint8_t>(reinterpret_cast<std::uintptr_t>(cursor))];
  }

 private:
  static constexpr int kLongestCode = 16;

  /// The value's size and the advance, or an advance of zero for what no encoder writes.
  std::pair<int, int> meaning(int symbol) const;
  void enter(unsigned code, int length, int symbol);

  std::array<Entry, 1U << kLookupBits> entries_;
  std::array<std::int8_t, 256> to_coefficient_;
  std::array<unsigned, kLongestCode + 1> code_end_;  // One past the last code of each length.
  std::array<int, kLongestCode + 1> to_symbol_;      // From a code to its place in symbols_.
  Bytes symbols_;
  bool is_dc_;
};

/// What decodes one block of an MCU.
struct BlockCoding {
  const HuffmanTable* dc;
  const HuffmanTable* ac;
  int component;
  const BlockCoding* next;  ///< The MCU's last leads back to its first.
};

/// A frame's tables.
class Codebook {
 public:
  Codebook() = default;
  Codebook(const Codebook&) = delete;
  Codebook& operator=(const Codebook&) = delete;
  ~Codebook() = default;

  /// False if one is invalid. `frame` must outlive their use.
  bool build(const Frame& frame);
  const BlockCoding& first() const { return blocks_[0]; }
  const HuffmanTable& ac(int component) const { return ac_[std::min(component, tables_ - 1)]; }

 private:
  int tables_ = 0;
  std::array<HuffmanTable, kMaxComponents> dc_ = {};
  std::array<HuffmanTable, kMaxComponents> ac_ = {};
  std::array<BlockCoding, kMaxMcuBlocks> blocks_ = {};
};

}  // namespace feedline::jpeg
