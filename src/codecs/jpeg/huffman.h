#pragma once

#include <array>
#include <cstdint>
#include <cstring>

#include "codecs/jpeg/frame.h"

namespace feedline::jpeg {

/// The eight bytes at `bytes`, the first one on top.
inline std::uint64_t load_bits(const std::uint8_t* bytes) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes, sizeof(bits));
  return __builtin_bswap64(bits);
}

/// At least 57 bits from a position on, the first one on top.
inline std::uint64_t bits_at(const std::uint8_t* data, std::uint64_t position) {
  return load_bits(data + position / 8) << (position % 8);
}

/// The coefficient that `size` stored bits stand for. One whose first bit is 0 is negative.
constexpr int extend(int stored, int size) {
  const int bias = (1 << size) - 1;
  return 2 * stored <= bias ? stored - bias : stored;
}

/// A canonical Huffman code, from which the decoders build their lookup tables.
class HuffmanCode {
 public:
  static constexpr int kLongest = 16;

  struct Word {
    unsigned code;
    int length;  ///< Zero for no word.
    int symbol;
  };

  /// False for a table that is missing, or that libjpeg would refuse.
  bool assign(const HuffmanSpec& spec, bool is_dc);

  /// Calls `visit` with each word of up to `longest` bits, in the order of their codes.
  template <typename Visit>
  void for_each_word(int longest, Visit visit) const {
    for (int length = 1; length <= longest; ++length) {
      for (unsigned code = 2 * end_[length - 1]; code < end_[length]; ++code) {
        visit(Word{code, length, symbols_[code + to_symbol_[length]]});
      }
    }
  }

  /// One past the last code of this length. Shorter words all start below it.
  unsigned end(int length) const { return end_[length]; }

  /// The word at the top of a window. It is slow, and meant for what a lookup table leaves out.
  Word find(std::uint64_t window) const;

  bool operator==(const HuffmanCode&) const = default;

 private:
  std::array<unsigned, kLongest + 1> end_ = {};
  std::array<int, kLongest + 1> to_symbol_ = {};  // From a code to its place in symbols_.
  std::array<std::uint8_t, 256> symbols_ = {};
};

}  // namespace feedline::jpeg
