#include "sources/parquet/page.h"

#include <libdeflate.h>

#include <algorithm>
#include <bit>

#include "core/arithmetic.h"
#include "core/sample_limits.h"
#include "sources/byte_cursor.h"
#include "sources/parquet/compression.h"
#include "sources/parquet/encodings.h"

namespace feedline::parquet {
namespace {

/// Cells of this mean size are each worth a read, and an entry in the disk cache.
constexpr std::int64_t kLargeCellBytes = 4 * ChunkWindow::kSpareBytes;
constexpr std::int64_t kLengthBytes = sizeof(std::uint32_t);

std::uint32_t as_length(std::string_view bytes) {
  return ByteCursor(bytes, kDamagedPage).fixed<std::uint32_t>();
}

std::vector<std::uint32_t> decode_levels(std::string_view bytes, Encoding encoding, unsigned most,
                                         std::size_t count) {
  if (encoding != Encoding::kRle) throw DataError("its levels have an encoding that is not read");
  std::vector<std::uint32_t> levels = decode_runs(bytes, std::bit_width(most), count);
  if (!levels.empty() && std::ranges::max(levels) > most) throw DataError(kDamagedPage);
  return levels;
}

std::size_t count_values(const Page& page, const Leaf& leaf) {
  return page.definitions.empty() ? page.header.count
                                  : std::ranges::count(page.definitions, leaf.defined);
}

auto viewer_of(std::string_view bytes) {
  return [bytes](std::int64_t offset, std::int64_t count) {
    ByteCursor in(bytes, kDamagedPage);
    in.take(offset);
    return in.take(count);
  };
}

}  // namespace

ByteRange Values::stored_range(std::int64_t offset, std::int64_t count) const {
  if (blocks_.empty() || count == 0) return {offset_ + offset, offset_ + offset + count};
  return {offset_ + blocks_[offset / kSnappyBlock],
          offset_ + blocks_[(offset + count - 1) / kSnappyBlock + 1]};
}

bool Values::try_read(std::int64_t offset, std::span<std::byte> into, const FilePiece& at_hand,
                      const ReadContext& context) const {
  if (into.empty()) return true;
  if (file_ == nullptr) {
    std::memcpy(into.data(), &bytes_[offset], into.size());
    return true;
  }
  const ByteRange range = stored_range(offset, std::ssize(into));
  const auto read_range = [&](std::span<std::byte> stored) {
    if (!at_hand.holds(range)) return file_->try_read(range.start, stored, context);
    std::memcpy(stored.data(), at_hand.at(range).data(), stored.size());
    return true;
  };
  if (blocks_.empty()) return read_range(into);

  const std::size_t skipped = offset % kSnappyBlock;
  const std::size_t stored_bytes = kSnappyRoom + range.size();
  const std::size_t plain_bytes = std::min<std::size_t>(
      round_up(skipped + into.size(), kSnappyBlock), size_ - offset + skipped);
  const auto memory = std::make_unique_for_overwrite<char[]>(stored_bytes + plain_bytes);
  const std::span stored(memory.get(), stored_bytes);
  const std::span plain(memory.get() + stored_bytes, plain_bytes);
  if (!read_range(std::as_writable_bytes(stored).subspan(kSnappyRoom))) return false;
  decompress_snappy_blocks(stored, plain);
  std::memcpy(into.data(), &plain[skipped], into.size());
  return true;
}

PageHeader PageReader::read_header(std::int64_t offset) {
  // A header does not say how long it is, and its statistics may hold whole values.
  constexpr std::int64_t kLongest = 16 << 20;
  const std::int64_t rest = place_.pages.end - offset;
  for (std::int64_t guess = 256;; guess *= 16) {
    const std::string_view bytes = window_.view(offset, std::min(guess, rest));
    try {
      const PageHeader header = parse_page_header(bytes);
      if (header.header_bytes + header.stored_bytes <= rest) return header;
    } catch (const DataError&) {
      if (guess < std::min(rest, kLongest)) continue;
    }
    throw DataError(kDamagedPage);
  }
}

/// Those of version 1, which lie before the values, each after its length. Returns where they end.
std::int64_t PageReader::read_levels(const auto& view_body, Page& page) const {
  std::int64_t offset = 0;
  const auto read = [&](Encoding encoding, unsigned most) {
    if (most == 0) return std::vector<std::uint32_t>();
    const std::int64_t length = as_length(view_body(offset, kLengthBytes));
    offset += kLengthBytes + length;
    return decode_levels(view_body(offset - length, length), encoding, most, page.header.count);
  };
  if (page.header.kind == PageHeader::kData) {
    page.repetitions = read(page.header.repetition_encoding, leaf_.lists.size());
    page.definitions = read(page.header.definition_encoding, leaf_.defined);
  }
  return offset;
}

void PageReader::find_extents(const auto& view_body, const auto& pass_over, ByteRange values,
                              Page& page) const {
  auto [start, end] = values;
  for (std::size_t left = count_values(page, leaf_); left > 0; --left) {
    auto size = static_cast<std::int64_t>(leaf_.width);
    if (size == 0) {
      size = as_length(view_body(start, kLengthBytes));
      start += kLengthBytes;
    }
    if (size > end - start) throw DataError(kDamagedPage);
    page.extents.push_back({static_cast<std::uint32_t>(start), static_cast<std::uint32_t>(size)});
    pass_over(page.extents.back());
    start += size;
  }
}

Page PageReader::read_page(std::int64_t offset, std::int64_t most_held) {
  Page page;
  const PageHeader& header = page.header = read_header(offset);
  if (header.kind == PageHeader::kIndex) return page;
  check_byte_limit(header.count * (sizeof(Extent) + 2 * sizeof(std::uint32_t)));
  window_.expect({offset, offset + header.header_bytes + header.stored_bytes});
  offset += header.header_bytes;
  if (header.kind == PageHeader::kDataV2 && !leaf_.lists.empty()) {
    page.repetitions = decode_levels(window_.view(offset, header.repetition_bytes), Encoding::kRle,
                                     leaf_.lists.size(), header.count);
  }
  if (header.kind == PageHeader::kDataV2 && leaf_.defined > 0) {
    page.definitions =
        decode_levels(window_.view(offset + header.repetition_bytes, header.definition_bytes),
                      Encoding::kRle, leaf_.defined, header.count);
  }

  const std::int64_t level_bytes = header.repetition_bytes + header.definition_bytes;
  const std::int64_t body = offset + level_bytes;
  const std::int64_t size = header.plain_bytes - level_bytes;
  const Codec codec = header.is_compressed ? place_.codec : Codec::kNone;
  const bool is_named_dictionary =
      header.encoding == Encoding::kDictionary || header.encoding == Encoding::kPlainDictionary;
  const bool has_indices = is_named_dictionary && header.has_rows();
  const bool is_plain =
      (header.encoding == Encoding::kPlain || !header.has_rows()) && leaf_.type != Type::kBoolean;
  const bool may_stay = is_plain && size > most_held;
  const bool has_large_cells = size > kLargeCellBytes * header.count;
  if (codec == Codec::kNone && header.stored_bytes != header.plain_bytes)
    throw DataError(kDamagedPage);

  // Only the values' lengths are needed.
  if (may_stay && codec == Codec::kNone && !header.crc && has_large_cells) {
    const auto view_body = [&](std::int64_t at, std::int64_t count) {
      return window_.view(body + at, count);
    };
    const auto pass_over = [&](Extent cell) {
      window_.pass_over({body + cell.offset, body + cell.offset + cell.size});
    };
    find_extents(view_body, pass_over, {read_levels(view_body, page), size}, page);
    page.values = std::make_shared<Values>(file_, body, size, std::vector<std::uint32_t>());
    return page;
  }

  const PageCache::Reservation room(cache_, header.stored_bytes + header.plain_bytes, context_);
  const std::string_view whole = window_.view(offset, header.stored_bytes);
  if (header.crc && libdeflate_crc32(0, whole.data(), whole.size()) != *header.crc) {
    throw DataError("one of its pages fails its CRC");
  }
  const std::string_view stored = whole.substr(level_bytes);
  std::string plain = decompress(codec, stored, size);
  std::int64_t start = read_levels(viewer_of(plain), page);
  const std::size_t count = count_values(page, leaf_);
  if (has_indices) {
    ByteCursor in(std::string_view(plain).substr(start), kDamagedPage);
    const unsigned bits = count > 0 ? in.fixed<std::uint8_t>() : 0;
    page.indices = decode_runs(in.rest(), bits, count);
    return page;
  }
  if (!is_plain) {
    const Encoding encoding = header.has_rows() ? header.encoding : Encoding::kPlain;
    plain =
        to_plain(std::string_view(plain).substr(std::exchange(start, 0)), encoding, leaf_, count);
  }
  const auto ignore = [](Extent /*cell*/) {};
  find_extents(viewer_of(plain), ignore, {start, std::ssize(plain)}, page);
  std::vector<std::uint32_t> blocks;
  if (may_stay && codec == Codec::kSnappy) blocks = find_snappy_blocks(stored);
  page.values = may_stay && (codec == Codec::kNone || !blocks.empty())
                    ? std::make_shared<Values>(file_, body, size, std::move(blocks))
                    : std::make_shared<Values>(std::move(plain));
  if (has_large_cells && page.values->is_in_file()) {
    for (const Extent cell : page.extents) {
      window_.keep(page.values->stored_range(cell.offset, cell.size));
    }
  }
  return page;
}

}  // namespace feedline::parquet
