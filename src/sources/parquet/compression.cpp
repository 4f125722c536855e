#include "sources/parquet/compression.h"

#include <libdeflate.h>
#include <snappy-c.h>
#include <zstd.h>

#include <array>
#include <memory>

#include "core/sample_limits.h"
#include "sources/byte_cursor.h"

namespace feedline::parquet {
namespace {

bool unsnappy(std::string_view stored, std::span<char> plain) {
  std::size_t length = plain.size();
  return snappy_uncompress(stored.data(), stored.size(), plain.data(), &length) == SNAPPY_OK &&
         length == plain.size();
}

/// A page may be several of gzip's members.
bool gunzip_page(std::string_view stored, std::span<char> plain) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) throw std::bad_alloc();
  while (!plain.empty()) {
    std::size_t taken = 0;
    std::size_t given = 0;
    if (libdeflate_gzip_decompress_ex(inflater.get(), stored.data(), stored.size(), plain.data(),
                                      plain.size(), &taken, &given) != LIBDEFLATE_SUCCESS) {
      return false;
    }
    stored.remove_prefix(taken);
    plain = plain.subspan(given);
  }
  return true;
}

}  // namespace

void check_codec(Codec codec) {
  if (codec == Codec::kNone || codec == Codec::kSnappy || codec == Codec::kGzip ||
      codec == Codec::kZstd) {
    return;
  }
  const char* name = "an unknown codec";
  if (codec == Codec::kLzo) name = "LZO";
  if (codec == Codec::kBrotli) name = "Brotli";
  if (codec == Codec::kLz4 || codec == Codec::kRawLz4) name = "LZ4";
  throw DataError(concat("it is compressed with ", name,
                         ", which is not read. Write it with Snappy, Zstandard, gzip or none."));
}

std::string decompress(Codec codec, std::string_view stored, std::size_t plain_bytes) {
  if (codec == Codec::kNone && stored.size() == plain_bytes) return std::string(stored);
  check_byte_limit(plain_bytes);
  std::string plain(plain_bytes, '\0');
  const bool is_whole =
      plain.empty() || (codec == Codec::kSnappy && unsnappy(stored, plain)) ||
      (codec == Codec::kGzip && gunzip_page(stored, plain)) ||
      (codec == Codec::kZstd &&
       ZSTD_decompress(plain.data(), plain.size(), stored.data(), stored.size()) == plain.size());
  if (!is_whole) throw DataError(kDamagedPage);
  return plain;
}

std::vector<std::uint32_t> find_snappy_blocks(std::string_view stored) {
  ByteCursor in(stored, kDamagedPage);
  const auto take_number = [&](std::size_t bytes) {
    std::uint32_t number = 0;
    std::memcpy(&number, in.take(bytes).data(), bytes);
    return std::size_t{number};
  };
  in.varint();  // The plain length.
  std::vector<std::uint32_t> starts;
  for (std::size_t filled = kSnappyBlock; !in.empty();) {
    if (filled == kSnappyBlock) {
      starts.push_back(stored.size() - in.rest().size());
      filled = 0;
    }
    // The lowest two bits tell a literal from a copy with a distance of 1, 2 or 4 bytes.
    const unsigned tag = in.fixed<std::uint8_t>();
    std::size_t length = tag / 4 + 1;
    std::size_t distance = 0;
    if (tag % 4 == 0) {
      if (length > 60) length = take_number(length - 60) + 1;
      in.take(length);
    } else if (tag % 4 == 1) {
      length = tag / 4 % 8 + 4;
      distance = std::size_t{tag / 32} * 256 + take_number(1);
    } else {
      distance = take_number(tag % 4 == 2 ? 2 : 4);
    }
    if (distance > filled || filled + length > kSnappyBlock) return {};
    filled += length;
  }
  starts.push_back(stored.size());
  return starts;
}

void decompress_snappy_blocks(std::span<char> room_and_blocks, std::span<char> plain) {
  // A stream starts with its plain length, as a varint.
  for (std::size_t at = 0; at < kSnappyRoom; ++at) {
    const unsigned has_more = at + 1 < kSnappyRoom ? 0x80 : 0;
    room_and_blocks[at] = static_cast<char>((plain.size() >> (7 * at) & 0x7fU) | has_more);
  }
  if (!unsnappy({room_and_blocks.data(), room_and_blocks.size()}, plain)) {
    throw DataError(kDamagedPage);
  }
}

}  // namespace feedline::parquet
