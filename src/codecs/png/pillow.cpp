#include "codecs/png/pillow.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "codecs/png/chunks.h"
#include "core/text.h"
#include "feedline/error.h"

namespace feedline::png {
namespace {

using namespace std::string_view_literals;

// Pillow's limits, on one inflated chunk and on all text.
constexpr std::size_t kMostInflatedBytes = std::size_t{1} << 20U;
constexpr std::size_t kMostTextBytes = std::size_t{64} << 20U;

/// Pillow keeps text under its keyword, beside its own notes of these names.
constexpr std::array kReservedKeywords = {"interlace"sv, "transparency"sv, "bbox"sv,
                                          "default_image"sv};

Bytes past_zero(Bytes bytes) {
  return slice(bytes, std::min(as_text(bytes).find('\0'), bytes.size()) + 1);
}

/// Is given a file's chunks in order.
class ChunkJudge {
 public:
  bool accepts(std::string_view type, Bytes content) {
    has_pixels_ |= type == "IDAT";
    if (!has_pixels_ && !has_right_crc(content)) return false;
    const std::size_t size = content.size();
    if (type == "IHDR") return std::exchange(header_.bytes, content).empty();
    if (type == "gAMA") return size >= 4;
    if (type == "cHRM") return size == 32;
    if (type == "sRGB") return size >= 1;
    if (type == "pHYs") return size >= 9;
    if (type == "PLTE") return size % 3 == 0 && size <= 768;
    if (type == "tRNS") return accepts_transparency(size);
    if (type == "iCCP") return accepts_compressed(past_zero(content));
    if (type == "tEXt" || type == "zTXt" || type == "iTXt") return accepts_text(type, content);
    if (type == "acTL") return size >= 8;
    if (type == "fcTL") return size >= 26 && accepts_frame({content, std::endian::big});
    if (type == "fdAT") {
      return has_pixels_ && size >= 4 && sequence_ > 0 && is_next({content, std::endian::big});
    }
    return true;
  }

 private:
  bool accepts_transparency(std::size_t size) const {
    const unsigned color_type = header_.u8(9);
    return size <= 256 && size >= (color_type == 0 ? 2U : color_type == 2 ? 6U : 0U);
  }

  bool accepts_text(std::string_view type, Bytes content) {
    const std::string_view keyword = as_text(content).substr(0, as_text(content).find('\0'));
    if (std::ranges::count(kReservedKeywords, keyword) > 0) return false;
    const Bytes rest = past_zero(content);
    if (type == "zTXt") return accepts_compressed(rest);
    if (type == "iTXt" && !rest.empty() && rest[0] != 0) {
      return accepts_stream(past_zero(past_zero(slice(rest, 2))));
    }
    return count_text(rest.size());
  }

  /// A byte for the method, and then the stream.
  bool accepts_compressed(Bytes bytes) {
    return !bytes.empty() && bytes[0] == 0 && accepts_stream(slice(bytes, 1));
  }

  bool accepts_stream(Bytes stream) {
    constexpr std::size_t kBestRatio = 1032;
    if (stream.size() * kBestRatio < kMostInflatedBytes)
      return count_text(stream.size() * kBestRatio);
    const auto memory = std::make_unique_for_overwrite<std::uint8_t[]>(kMostInflatedBytes);
    std::span text(memory.get(), kMostInflatedBytes - 1);
    return inflate(stream, text) == Inflated::kWhole && count_text(text.size());
  }

  bool count_text(std::size_t bytes) {
    text_bytes_ += bytes;
    return text_bytes_ <= kMostTextBytes;
  }

  /// A frame must lie inside the image, and the one that describes the IDATs must fill it.
  bool accepts_frame(const ByteReader& frame) {
    for (const std::size_t axis : {0, 4}) {
      const std::uint64_t extent = frame.u32(4 + axis);
      if (extent + frame.u32(12 + axis) > header_.u32(axis)) return false;
      if (!has_pixels_ && extent != header_.u32(axis)) return false;
    }
    return is_next(frame);
  }

  bool is_next(const ByteReader& chunk) { return chunk.u32(0) == sequence_++; }

  ByteReader header_ = {{}, std::endian::big};
  bool has_pixels_ = false;
  std::size_t text_bytes_ = 0;
  std::uint32_t sequence_ = 0;  // Numbers an animation's chunks.
};

}  // namespace

void check_as_pillow(Bytes file) {
  ChunkJudge judge;
  visit_png_chunks(file, [&](std::string_view type, Bytes content) {
    if (judge.accepts(type, content)) return;
    throw DataError(
        concat("its ", type, " chunk is damaged or too large, and Pillow may refuse it"));
  });
}

}  // namespace feedline::png
