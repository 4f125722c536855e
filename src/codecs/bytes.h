// Reading files whose lengths and offsets cannot be trusted.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace feedline {

using Bytes = std::span<const std::uint8_t>;

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// As much of the range as there is.
inline Bytes slice(Bytes bytes, std::uint64_t offset, std::uint64_t count = UINT64_MAX) {
  if (offset >= bytes.size()) return {};
  return bytes.subspan(offset, std::min<std::uint64_t>(count, bytes.size() - offset));
}

inline bool has_at(Bytes bytes, std::uint64_t offset, std::string_view text) {
  return as_text(slice(bytes, offset)).starts_with(text);
}

/// Of numbers of 1 to 16 bits, packed from the high bit down. It checks no bounds.
inline unsigned bits_at(const std::uint8_t* packed, std::size_t index, unsigned bits) {
  const std::size_t end = (index + 1) * bits;
  std::size_t at = index * bits / 8;
  unsigned window = packed[at];
  while (++at * 8 < end) window = window << 8U | packed[at];
  return window >> (-end % 8) & ((1U << bits) - 1);
}

/// Unsigned numbers at offsets. One that is not wholly inside reads as zero.
struct ByteReader {
  Bytes bytes;
  std::endian order;

  std::uint64_t number(std::uint64_t offset, std::size_t width) const {
    const Bytes field = slice(bytes, offset, width);
    if (field.size() < width) return 0;
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < width; ++i) {
      value = value << 8U | field[order == std::endian::big ? i : width - 1 - i];
    }
    return value;
  }
  std::uint32_t u8(std::uint64_t offset) const { return number(offset, 1); }
  std::uint32_t u16(std::uint64_t offset) const { return number(offset, 2); }
  std::uint32_t u32(std::uint64_t offset) const { return number(offset, 4); }
};

}  // namespace feedline
