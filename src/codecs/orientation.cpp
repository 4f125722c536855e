// Finds the orientation where Pillow's exif_transpose does: tag 274 in the first directory of the
// EXIF block, which has a TIFF file's layout, or failing that in the XMP text. AVIF, HEIC and JPEG
// XL state it in their own headers, and their standards say to ignore what EXIF and XMP repeat.
#include <zlib.h>

#include <charconv>
#include <optional>
#include <vector>

#include "codecs/codecs.h"
#include "codecs/format.h"
#include "codecs/heif/container.h"
#include "codecs/jpeg/segments.h"
#include "codecs/jxl.h"
#include "codecs/png/chunks.h"

namespace feedline {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kExifPrefix = "Exif\0\0"sv;

struct Metadata {
  Bytes exif;
  Bytes xmp;
  // What they point into, if not the file.
  std::vector<std::uint8_t> exif_memory;
  std::vector<std::uint8_t> xmp_memory;
};

void find_in_jpeg(Bytes file, Metadata& found) {
  constexpr std::string_view kXmpPrefix = "http://ns.adobe.com/xap/1.0/\0"sv;
  std::size_t at = 0;
  while (const std::optional<jpeg::Segment> segment = jpeg::next_segment(file, at)) {
    if (segment->marker == jpeg::kStartOfScan) return;
    if (segment->marker != jpeg::kExifOrXmp) continue;
    const Bytes content = segment->content;
    if (found.exif.empty() && has_at(content, 0, kExifPrefix)) found.exif = content;
    if (has_at(content, 0, kXmpPrefix)) found.xmp = content;
  }
}

void find_in_webp(Bytes file, Metadata& found) {
  constexpr unsigned kHasExif = 8;
  constexpr unsigned kHasXmp = 4;
  const ByteReader fields = {file, std::endian::little};
  // libwebp ignores a chunk that the extended header does not announce.
  const unsigned flags = has_at(file, 12, "VP8X") ? fields.u8(20) : 0;
  for (std::size_t at = 12; flags != 0 && at + 8 <= file.size();) {
    const std::size_t length = fields.u32(at + 4);
    const Bytes content = slice(file, at + 8, length);
    if ((flags & kHasExif) != 0 && has_at(file, at, "EXIF")) found.exif = content;
    if ((flags & kHasXmp) != 0 && has_at(file, at, "XMP ")) found.xmp = content;
    at += 8 + length + length % 2;
  }
}

/// Inflates only the start, which is where an orientation is.
Bytes inflate_start(Bytes deflated, std::vector<std::uint8_t>& memory) {
  memory.resize(std::size_t{1} << 17U);
  uLongf size = memory.size();
  if (uncompress(memory.data(), &size, deflated.data(), deflated.size()) == Z_MEM_ERROR) {
    throw std::bad_alloc();
  }
  return slice(memory, 0, size);
}

Bytes after(Bytes bytes, char delimiter) {
  const std::size_t position = as_text(bytes).find(delimiter);
  return position == std::string_view::npos ? Bytes() : slice(bytes, position + 1);
}

struct TextChunk {
  std::string_view type;
  Bytes content;

  Bytes text(std::vector<std::uint8_t>& memory) const {
    const Bytes rest = after(content, '\0');
    if (type == "tEXt" || rest.empty()) return rest;
    if (type == "zTXt") return inflate_start(slice(rest, 1), memory);
    const Bytes past_translation = after(after(slice(rest, 2), '\0'), '\0');
    return rest[0] == 0 ? past_translation : inflate_start(past_translation, memory);
  }
};

/// ImageMagick's way to keep EXIF in a PNG: three lines of heading, then lines of hex digits.
Bytes parse_raw_profile(Bytes profile, std::vector<std::uint8_t>& memory) {
  const std::string_view hex = as_text(after(after(after(profile, '\n'), '\n'), '\n'));
  for (std::size_t at = 0; at + 2 <= hex.size();) {
    std::uint8_t byte = 0;
    const bool is_hex = std::from_chars(&hex[at], &hex[at] + 2, byte, 16).ec == std::errc();
    if (is_hex) memory.push_back(byte);
    at += is_hex ? 2 : 1;
  }
  return memory;
}

void find_in_png(Bytes file, Metadata& found) {
  TextChunk profile;
  TextChunk xmp;
  visit_png_chunks(file, [&](std::string_view type, Bytes content) {
    if (type == "eXIf") found.exif = content;
    if (type != "tEXt" && type != "zTXt" && type != "iTXt") return;
    if (has_at(content, 0, "exif\0"sv) && type == "tEXt") found.exif = after(content, '\0');
    if (has_at(content, 0, "Raw profile type exif\0"sv)) profile = {type, content};
    if (has_at(content, 0, "XML:com.adobe.xmp\0"sv)) xmp = {type, content};
  });
  if (found.exif.empty()) {
    std::vector<std::uint8_t> inflated;
    found.exif = parse_raw_profile(profile.text(inflated), found.exif_memory);
  }
  found.xmp = xmp.text(found.xmp_memory);
}

/// Also finds a TIFF file's XMP, which is one of its tags.
std::optional<std::uint64_t> orientation_in_exif(Bytes exif, Bytes& xmp) {
  constexpr unsigned kOrientationTag = 274;
  constexpr unsigned kXmpTag = 700;
  while (has_at(exif, 0, kExifPrefix)) exif = slice(exif, kExifPrefix.size());
  if (detect_format(exif) != ImageFormat::kTiff) return std::nullopt;
  const ByteReader fields = {exif, exif[0] == 'I' ? std::endian::little : std::endian::big};
  const bool is_big_tiff = fields.u16(2) == '+';
  const std::size_t word = is_big_tiff ? 8 : 4;
  const std::size_t count_bytes = is_big_tiff ? 8 : 2;
  const std::size_t entry_bytes = 4 + 2 * word;  // A tag, a type, a count, and a value or offset.

  const ByteReader directory = {slice(exif, fields.number(word, word)), fields.order};
  std::size_t at = count_bytes;
  for (std::uint64_t left = directory.number(0, count_bytes);
       left > 0 && at + entry_bytes <= directory.bytes.size(); --left, at += entry_bytes) {
    const std::uint64_t count = directory.number(at + 4, word);
    const std::size_t value = at + 4 + word;
    if (directory.u16(at) == kXmpTag && xmp.empty()) {
      xmp = slice(exif, directory.number(value, word), count);
    }
    if (directory.u16(at) != kOrientationTag || count == 0) continue;
    const unsigned type = directory.u16(at + 2);
    const std::size_t width = type == 3 || type == 8 ? 2 : type == 4 || type == 9 ? 4 : 0;
    if (width == 0) return 1;  // Not a short or a long, signed or not.
    if (count <= word / width) return directory.number(value, width);
    return fields.number(directory.number(value, word), width);
  }
  return std::nullopt;
}

int orientation_in_xmp(std::string_view xmp) {
  constexpr std::string_view kName = "tiff:Orientation";
  for (std::size_t at = xmp.find(kName); at != std::string_view::npos; at = xmp.find(kName)) {
    xmp.remove_prefix(at + kName.size());
    const std::size_t digit = xmp.starts_with("=\"") ? 2 : xmp.starts_with('>') ? 1 : xmp.size();
    if (digit < xmp.size() && xmp[digit] >= '0' && xmp[digit] <= '9') return xmp[digit] - '0';
  }
  return 1;
}

template <typename FindHeader>
int orientation_in_header(Bytes file, FindHeader find_header) try {
  errno = 0;  // For refuse_damaged().
  const auto header = find_header(file);
  return header ? header->orientation : 1;
} catch (const DataError&) {
  return 1;
}

}  // namespace

int exif_orientation(Bytes file) {
  Metadata found;
  switch (detect_format(file)) {
    case ImageFormat::kJpeg: find_in_jpeg(file, found); break;
    case ImageFormat::kPng: find_in_png(file, found); break;
    case ImageFormat::kWebp: find_in_webp(file, found); break;
    case ImageFormat::kTiff: found.exif = file; break;
    case ImageFormat::kAvif:
    case ImageFormat::kHeic: return orientation_in_header(file, heif::find_picture);
    case ImageFormat::kJxl: return orientation_in_header(file, find_jxl_header);
    default: return 1;
  }
  const std::optional<std::uint64_t> tag = orientation_in_exif(found.exif, found.xmp);
  const std::uint64_t orientation = tag ? *tag : orientation_in_xmp(as_text(found.xmp));
  return orientation >= 1 && orientation <= 8 ? static_cast<int>(orientation) : 1;
}

}  // namespace feedline
