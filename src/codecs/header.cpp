// The decoders refuse a file that is cut short, so these find a size in a file's start alone.
#include "codecs/header.h"

#include <webp/decode.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "codecs/codecs.h"
#include "codecs/format.h"
#include "codecs/heif/container.h"
#include "codecs/jpeg/segments.h"
#include "codecs/jxl.h"
#include "codecs/png/chunks.h"
#include "codecs/raster.h"
#include "core/sample_limits.h"

namespace feedline {
namespace {

constexpr std::int64_t kFirstRead = 16 << 10;

std::optional<Size> size_in_jpeg(Bytes start) {
  std::optional<Size> size;
  std::size_t at = 0;
  while (const std::optional<jpeg::Segment> segment = jpeg::next_segment(start, at)) {
    if (segment->marker == jpeg::kStartOfScan) return size;
    // The markers from C0 to CF begin a frame, but for C4, C8 and CC.
    const int number = segment->marker - jpeg::kFirstFrame;
    const bool is_frame = number < 16 && (number == 0 || number % 4 != 0);
    if (!is_frame || at > start.size()) continue;
    const ByteReader frame = {segment->content, std::endian::big};
    size = checked_image_size(frame.u16(1), frame.u16(3));
  }
  return std::nullopt;
}

std::optional<Size> size_in_png(Bytes start) {
  bool has_pixels = false;
  visit_png_chunks(start, [&](std::string_view type, Bytes) { has_pixels |= type == "IDAT"; });
  if (!has_pixels || !has_at(start, 12, "IHDR")) return std::nullopt;
  const ByteReader fields = {start, std::endian::big};
  return checked_image_size(fields.u32(20), fields.u32(16));
}

std::optional<Size> size_in_webp(Bytes start) {
  constexpr unsigned kExifOrXmpFlags = 8U | 4U;  // Those chunks follow the pixels.
  const unsigned flags =
      has_at(start, 12, "VP8X") ? ByteReader{start, std::endian::little}.u8(20) : 0;
  int width = 0;
  int height = 0;
  if ((flags & kExifOrXmpFlags) != 0) return std::nullopt;
  if (WebPGetInfo(start.data(), start.size(), &width, &height) == 0) return std::nullopt;
  return checked_image_size(height, width);
}

/// Some programs write a PNG's orientation after its pixels.
bool may_end_in_orientation(std::int64_t size, const RangeReader& read) {
  constexpr std::array kNames = {"eXIf", "exif", "XML:com.adobe.xmp"};
  const std::string end = read(size - kFirstRead, kFirstRead);
  return std::ranges::any_of(kNames, [&](auto name) { return end.find(name) != end.npos; });
}

}  // namespace

ImageHeader read_image_header(std::int64_t size, const RangeReader& read) {
  constexpr int kFirstTransposed = 5;
  for (std::int64_t count = std::min(size, kFirstRead);; count = std::min(size, 8 * count)) {
    check_byte_limit(count);
    const std::string text = read(0, count);
    const Bytes start(reinterpret_cast<const std::uint8_t*>(text.data()), text.size());
    const ImageFormat format = detect_format(start);
    errno = 0;  // For refuse_damaged().
    std::optional<Size> stored;
    if (format == ImageFormat::kJpeg) stored = size_in_jpeg(start);
    if (format == ImageFormat::kWebp) stored = size_in_webp(start);
    if (format == ImageFormat::kAvif || format == ImageFormat::kHeic) {
      if (const auto picture = heif::find_picture(start)) stored = picture->size();
    }
    if (format == ImageFormat::kJxl) {
      if (const auto header = find_jxl_header(start)) stored = header->stored;
    }
    if (format == ImageFormat::kPng && (count == size || !may_end_in_orientation(size, read))) {
      stored = size_in_png(start);
    }
    if (!stored && count == size) {
      Scratch<std::uint8_t> scratch;
      stored = open_any_raster(start, scratch)->header().size;
    }
    if (stored) return {*stored, exif_orientation(start) >= kFirstTransposed};
  }
}

}  // namespace feedline
