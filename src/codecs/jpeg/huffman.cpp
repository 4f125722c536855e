#include "codecs/jpeg/huffman.h"

#include <algorithm>
#include <bit>

namespace feedline::jpeg {

static_assert(std::endian::native == std::endian::little, "load_bits() swaps bytes");

bool HuffmanCode::assign(const HuffmanSpec& spec, bool is_dc) {
  if (spec.counts.empty()) return false;
  int place = 0;
  for (int length = 1; length <= kLongest; ++length) {
    const unsigned first = 2 * end_[length - 1];
    to_symbol_[length] = place - static_cast<int>(first);
    place += spec.counts[length - 1];
    end_[length] = first + spec.counts[length - 1];
    if (end_[length] >= 1U << length) return false;  // No code may be all ones.
  }
  if (place > std::ssize(spec.symbols)) return false;
  std::fill(std::copy_n(spec.symbols.begin(), place, symbols_.begin()), symbols_.end(), 0);
  return !is_dc || std::ranges::all_of(symbols_, [](int symbol) { return symbol <= 15; });
}

HuffmanCode::Word HuffmanCode::find(std::uint64_t window) const {
  // Counting has no branch to mispredict, as a search would.
  const auto top = static_cast<unsigned>(window >> (64 - kLongest));
  int length = 1;
  for (int shorter = 1; shorter <= kLongest; ++shorter) {
    length += top >= end_[shorter] << (kLongest - shorter) ? 1 : 0;
  }
  if (length > kLongest) return {};
  const unsigned code = top >> (kLongest - length);
  return {code, length, symbols_[code + to_symbol_[length]]};
}

}  // namespace feedline::jpeg
