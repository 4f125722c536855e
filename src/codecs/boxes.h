// The boxes of ISO's base media format, of which HEIF files and JPEG XL's container are made. Each
// has a length, a type of four letters, and a content, which may be further boxes.
#pragma once

#include <optional>
#include <string_view>

#include "codecs/bytes.h"

namespace feedline {

struct IsoBox {
  std::string_view type;
  Bytes content;  ///< As much of it as there is.
  bool is_whole = true;
};

/// Takes the first box off `rest`. Gives nothing at the end, or at a length that no box can have.
inline std::optional<IsoBox> take_box(Bytes& rest) {
  const ByteReader fields = {rest, std::endian::big};
  const std::uint32_t stated = fields.u32(0);
  const std::size_t header = stated == 1 ? 16 : 8;
  const std::uint64_t length = stated == 0   ? rest.size()
                               : stated == 1 ? fields.number(8, 8)
                                             : stated;
  if (rest.size() < header || length < header) return std::nullopt;
  const IsoBox box = {as_text(rest.subspan(4, 4)), slice(rest, header, length - header),
                      length <= rest.size()};
  rest = slice(rest, length);
  return box;
}

inline std::optional<IsoBox> find_box(Bytes boxes, std::string_view type) {
  while (const std::optional<IsoBox> box = take_box(boxes)) {
    if (box->type == type) return box;
  }
  return std::nullopt;
}

}  // namespace feedline
