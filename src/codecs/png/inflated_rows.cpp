#include "codecs/png/inflated_rows.h"

#include <algorithm>
#include <cstring>

#include "codecs/format.h"
#include "codecs/png/chunks.h"
#include "core/memory_budget.h"

namespace feedline::png {
namespace {

/// Calls `visit` with each chunk of the first run of IDATs. Any later ones count for nothing.
template <typename Visit>
void visit_pixel_chunks(Bytes file, Visit visit) {
  bool has_begun = false;
  bool has_ended = false;
  visit_png_chunks(file, [&](std::string_view type, Bytes content) {
    has_begun |= type == "IDAT";
    has_ended |= has_begun && type != "IDAT";
    if (has_begun && !has_ended) visit(content);
  });
}

/// Whether the first block announces more codes than deflate has. libdeflate lets that pass, and
/// zlib, which Pillow uses, does not.
bool has_surplus_codes(Bytes stream) {
  constexpr unsigned kDynamic = 2;
  const unsigned bits = ByteReader{stream, std::endian::little}.u16(2);
  return (bits >> 1U & 3U) == kDynamic && ((bits >> 3U & 31U) > 29 || (bits >> 8U & 31U) > 29);
}

std::size_t bytes_of(const Layout& layout, std::size_t pixels) {
  return (pixels * layout.channels * layout.bits + 7) / 8;
}

/// Keeps `kKept` numbers of each pixel's `stored`, in this machine's byte order.
template <typename Number, std::size_t kKept>
void pick(const std::uint8_t* from, std::size_t stored, std::size_t width, std::uint8_t* to) {
  for (std::size_t x = 0; x < width; ++x) {
    for (std::size_t channel = 0; channel < kKept; ++channel) {
      const std::uint8_t* bytes = from + (x * stored + channel) * sizeof(Number);
      const Number number = sizeof(Number) == 1 ? bytes[0] : bytes[0] << 8U | bytes[1];
      std::memcpy(to + (x * kKept + channel) * sizeof(Number), &number, sizeof(Number));
    }
  }
}

/// It writes one byte more than the colours take.
void drop_alpha(const std::uint8_t* from, std::size_t width, std::uint8_t* to) {
  for (std::size_t x = 0; x < width; ++x) std::memcpy(to + 3 * x, from + 4 * x, 4);
}

template <unsigned kBits>
void unpack_bits(const std::uint8_t* row, std::size_t left, std::size_t width, std::uint8_t* to) {
  constexpr std::size_t kInByte = 8 / kBits;
  for (std::size_t x = left; x < left + width; ++x) {
    *to++ = row[x / kInByte] >> (kInByte - 1 - x % kInByte) * kBits & ((1U << kBits) - 1);
  }
}

}  // namespace

void check_pixel_chunks(Bytes file) {
  visit_pixel_chunks(file, [](Bytes content) {
    if (!has_right_crc(content)) refuse_damaged(ImageFormat::kPng, "its pixel data fails its CRC");
  });
}

bool InflatedRows::suits(Size size) {
  constexpr int kWidest = 1 << 16;  // It bounds the unfilterer's band.
  return std::int64_t{size.height} * size.width <= MemoryClaim::kFreePixels &&
         size.width <= kWidest;
}

std::optional<InflatedRows> InflatedRows::open(Bytes file, const Layout& layout, Rect region,
                                               bool gives_alpha, Scratch<std::uint8_t>& scratch) {
  Unfilterer::Rows rows = {.stride = 1 + bytes_of(layout, layout.size.width),
                           .bytes = bytes_of(layout, region.left + region.width),
                           .pixel_bytes = bytes_of(layout, 1)};
  Bytes stream;
  std::size_t stream_bytes = 0;
  visit_pixel_chunks(file, [&](Bytes content) {
    stream = content;
    stream_bytes += content.size();
  });
  const bool is_split = stream.size() < stream_bytes;

  // The unpacked row comes first, for its alignment. The band takes the stream's place.
  const std::size_t unpacked_bytes = region.width * rows.pixel_bytes + 1;
  const std::size_t image_bytes = rows.stride * layout.size.height;
  const std::size_t work_bytes =
      std::max(is_split ? stream_bytes : 0, Unfilterer::memory_needed(rows));
  const std::size_t work_at = (unpacked_bytes + 63) / 64 * 64;
  std::uint8_t* unpacked = scratch.take(work_at + work_bytes + image_bytes);
  std::uint8_t* work = unpacked + work_at;
  std::span image(work + work_bytes, image_bytes);
  if (is_split) {
    std::uint8_t* end = work;
    visit_pixel_chunks(file, [&](Bytes part) { end = std::copy(part.begin(), part.end(), end); });
    stream = Bytes(work, stream_bytes);
  }

  if (has_surplus_codes(stream)) return std::nullopt;
  const Inflated result = inflate(stream, image);
  if (result == Inflated::kTooLong) return std::nullopt;
  if (result == Inflated::kDamaged) {
    refuse_damaged(ImageFormat::kPng, "its pixel data does not inflate, or fails its checksum");
  }
  if (image.size() < image_bytes) {
    refuse_damaged(ImageFormat::kPng, "its pixel data ends before the last row");
  }

  // Unfiltering starts at the nearest row that does not depend on the one above it.
  int first = 0;
  for (int row = 0; row < layout.size.height; ++row) {
    const PngFilter filter{image[row * rows.stride]};
    if (filter > PngFilter::kPaeth) {
      refuse_damaged(ImageFormat::kPng, concat("row ", row, " has an unknown filter"));
    }
    if (row <= region.top && filter <= PngFilter::kSub) first = row;
  }
  rows.first = &image[first * rows.stride];
  rows.count = region.top + region.height - first;
  Unfilterer unfilterer(rows, work);
  for (int row = first; row < region.top; ++row) unfilterer.next_row();
  return InflatedRows(layout, region, gives_alpha, unfilterer, unpacked);
}

const std::uint8_t* InflatedRows::next_row() {
  const std::uint8_t* row = unfilterer_.next_row();
  const std::size_t width = region_.width;
  if (layout_.bits < 8) {
    const auto unpack = layout_.bits == 1   ? unpack_bits<1>
                        : layout_.bits == 2 ? unpack_bits<2>
                                            : unpack_bits<4>;
    unpack(row, region_.left, width, unpacked_);
    return unpacked_;
  }
  const std::size_t stored = layout_.channels;
  const bool is_deep = layout_.bits == 16;
  row += bytes_of(layout_, region_.left);
  if (!is_deep && stored % 2 == 1) return row;

  if (gives_alpha_) row += (stored - 1) * layout_.bits / 8;
  if (gives_alpha_ || stored < 3) {
    (is_deep ? pick<std::uint16_t, 1> : pick<std::uint8_t, 1>)(row, stored, width, unpacked_);
  } else if (is_deep) {
    pick<std::uint16_t, 3>(row, stored, width, unpacked_);
  } else {
    drop_alpha(row, width, unpacked_);
  }
  return unpacked_;
}

}  // namespace feedline::png
