#pragma once

#include <optional>
#include <string_view>

#include "codecs/bytes.h"

namespace feedline::jpeg {

enum Marker : std::uint8_t {
  kFirstFrame = 0xc0,
  kLosslessFrame = 0xc3,
  kHuffmanTables = 0xc4,
  kFirstRestart = 0xd0,
  kEndOfImage = 0xd9,
  kStartOfScan = 0xda,
  kRestartInterval = 0xdd,
  kJfif = 0xe0,
  kExifOrXmp = 0xe1,
  kAdobe = 0xee,
  kComment = 0xfe,
};

/// A form that neither decoder takes.
inline constexpr std::string_view kHeightComesLast =
    "a JPEG whose height comes last, in a DNL marker";

struct Segment {
  std::uint8_t marker;
  Bytes content;
};

/// The first segment from `at` on, which it moves past it. Like libjpeg, it skips whatever lies
/// between segments, and so also a scan's coded data. The end of the image is an empty segment.
inline std::optional<Segment> next_segment(Bytes file, std::size_t& at) {
  for (; at + 2 <= file.size(); ++at) {
    const std::uint8_t marker = file[at + 1];
    const bool is_bare = marker >= kFirstRestart && marker < kEndOfImage;
    if (file[at] != 0xff || marker < kFirstFrame || marker == 0xff || is_bare) continue;
    at += 2;
    if (marker == kEndOfImage) return Segment{marker, {}};
    const std::size_t length = std::max(2U, ByteReader{file, std::endian::big}.u16(at));
    at += length;
    return Segment{marker, slice(file, at - length + 2, length - 2)};
  }
  return std::nullopt;
}

}  // namespace feedline::jpeg
