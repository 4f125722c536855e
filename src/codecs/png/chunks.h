// A PNG's chunks, and the zlib streams in them.
#pragma once

#include "codecs/bytes.h"

namespace feedline {

/// Calls `visit(type, content)` for each chunk before IEND, and says whether there is an IEND.
/// It only follows their lengths, which costs next to nothing.
template <typename Visit>
bool visit_png_chunks(Bytes file, Visit visit) {
  constexpr std::size_t kSignatureBytes = 8;
  constexpr std::size_t kHeaderBytes = 8;
  constexpr std::size_t kCrcBytes = 4;
  for (std::size_t at = kSignatureBytes; at + kHeaderBytes <= file.size();) {
    const std::size_t length = ByteReader{file, std::endian::big}.u32(at);
    const std::string_view type = as_text(file.subspan(at + 4, 4));
    if (type == "IEND") return true;
    visit(type, slice(file, at + kHeaderBytes, length));
    at += kHeaderBytes + length + kCrcBytes;
  }
  return false;
}

namespace png {

/// Of a chunk that visit_png_chunks() gave, in a file that has an IEND.
bool has_right_crc(Bytes content);

enum class Inflated : std::uint8_t { kWhole, kDamaged, kTooLong };

/// Inflates a zlib stream, and ignores what follows it. If it is whole, shortens `into` to fit.
Inflated inflate(Bytes stream, std::span<std::uint8_t>& into);

}  // namespace png
}  // namespace feedline
