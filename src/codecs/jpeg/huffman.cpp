#include "codecs/jpeg/huffman.h"

#include <algorithm>
#include <bit>

#include "codecs/jpeg/block.h"

namespace feedline::jpeg {
namespace {

static_assert(std::endian::native == std::endian::little, "load_bits() swaps bytes");

constexpr int kEndOfBlock = 0x00;
constexpr int kSixteenZeros = 0xf0;
constexpr int kLargestDcSize = 11;
constexpr int kLargestAcSize = 10;

/// A cursor past the end writes to the last coefficient. Either that is its value, or the symbol
/// was an end of block, whose value is the zero that belongs there.
constexpr std::array<std::int8_t, 256> kToCoefficient = [] {
  std::array<std::int8_t, 256> distances = {};
  for (int low_byte = 0; low_byte < 256; ++low_byte) {
    const int count = low_byte % static_cast<int>(sizeof(Block));
    const int slot = slot_of(kZigzag.at(std::clamp(count, 1, kBlockLength) - 1));
    distances.at(low_byte) = static_cast<std::int8_t>(2 * slot - count);
  }
  return distances;
}();

/// As one word each: member by member, the compiler does not use vectors.
void fill_entries(HuffmanTable::Entry* first, std::size_t count, HuffmanTable::Entry entry) {
  const auto word = std::bit_cast<std::uint32_t>(entry);
  for (std::size_t at = 0; at < count; ++at) std::memcpy(first + at, &word, sizeof(word));
}

/// A value whose first bit is 0 is negative, and is stored this much too high.
int negative_bias(int size) {
  return (1 << size) - 1;
}

}  // namespace

bool HuffmanTable::build(const HuffmanSpec& spec, bool is_dc) {
  symbols_ = spec.symbols;
  is_dc_ = is_dc;
  to_coefficient_ = kToCoefficient;
  fill_entries(entries_.data(), entries_.size(), {0, kToEnd, 0});
  unsigned code = 0;
  int place = 0;
  for (int length = 1; length <= kLongestCode; ++length, code *= 2) {
    const int count = spec.counts[length - 1];
    // No code may be all ones.
    if (place + count > std::ssize(symbols_) || code + count >= 1U << length) return false;
    to_symbol_[length] = place - static_cast<int>(code);
    for (const std::uint8_t symbol : symbols_.subspan(place, count)) {
      if (is_dc && symbol > 15) return false;
      enter(code++, length, symbol);
    }
    place += count;
    code_end_[length] = code;
  }
  return true;
}

std::pair<int, int> HuffmanTable::meaning(int symbol) const {
  if (is_dc_) return {symbol, symbol <= kLargestDcSize ? 1 : 0};
  if (symbol == kEndOfBlock) return {0, kToEnd};
  const int size = symbol % 16;
  const bool is_valid = symbol == kSixteenZeros || (size >= 1 && size <= kLargestAcSize);
  return {size, is_valid ? symbol / 16 + 1 : 0};
}

void HuffmanTable::enter(unsigned code, int length, int symbol) {
  const auto [size, advance] = meaning(symbol);
  const int sign_bits = size > 0 ? 1 : 0;
  if (advance == 0 || length + sign_bits > kLookupBits || length + size > kMostQuickBits) return;
  Entry entry = {static_cast<std::uint8_t>(length + size), static_cast<std::uint8_t>(advance),
                 static_cast<std::uint16_t>(-(code << size))};
  Entry* first = &entries_[code << (kLookupBits - length)];
  const int count = 1 << (kLookupBits - length);
  const int negatives = size > 0 ? count / 2 : 0;
  fill_entries(first + negatives, count - negatives, entry);
  entry.addend -= negative_bias(size);
  fill_entries(first, negatives, entry);
}

Symbol HuffmanTable::decode_rare(std::uint64_t window) const {
  // The lookup leaves out no shorter code, unless it is invalid.
  constexpr int kShortest = std::min(kLookupBits, kMostQuickBits - kLargestDcSize + 1);
  const auto code_of = [&](int length) { return static_cast<unsigned>(window >> (64 - length)); };
  if (code_of(kShortest - 1) < code_end_[kShortest - 1]) return {};
  for (int length = kShortest; length <= kLongestCode; ++length) {
    if (code_of(length) >= code_end_[length]) continue;
    const auto [size, advance] = meaning(symbols_[code_of(length) + to_symbol_[length]]);
    if (advance == 0) return {};
    const int stored = static_cast<int>(code_of(length + size)) & negative_bias(size);
    const int value = 2 * stored <= negative_bias(size) ? stored - negative_bias(size) : stored;
    return {length + size, advance, static_cast<std::int16_t>(value)};
  }
  return {};
}

bool Codebook::build(const Frame& frame) {
  // The two chroma components nearly always share their tables, and so can the cache.
  const auto same = [](const HuffmanSpec& a, const HuffmanSpec& b) {
    return a.counts.data() == b.counts.data();
  };
  const bool shared = frame.components == 3 && same(frame.component[1].dc, frame.component[2].dc) &&
                      same(frame.component[1].ac, frame.component[2].ac);
  tables_ = shared ? 2 : frame.components;
  for (int table = 0; table < tables_; ++table) {
    const Component& component = frame.component[table];
    if (!dc_[table].build(component.dc, true) || !ac_[table].build(component.ac, false))
      return false;
  }
  for (int block = 0; block < frame.mcu_blocks(); ++block) {
    const int component = frame.component_of(block);
    const int table = std::min(component, tables_ - 1);
    blocks_[block] = {&dc_[table], &ac_[table], component,
                      &blocks_[(block + 1) % frame.mcu_blocks()]};
  }
  return true;
}

}  // namespace feedline::jpeg
