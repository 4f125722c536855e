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

}  // namespace feedline
