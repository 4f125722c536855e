#include "sources/parquet/encodings.h"

#include <algorithm>

#include "core/arithmetic.h"
#include "core/sample_limits.h"
#include "sources/byte_cursor.h"
#include "sources/parquet/compression.h"

namespace feedline::parquet {
namespace {

/// Of numbers of up to 64 bits that are packed from the lowest bit up. Missing bits are zeros.
std::uint64_t unpack_number(std::string_view packed, std::size_t index, unsigned bits) {
  if (bits == 0) return 0;
  __uint128_t window = 0;
  const std::string_view bytes = packed.substr(std::min(index * bits / 8, packed.size()), 9);
  std::ranges::copy(bytes, reinterpret_cast<char*>(&window));
  return static_cast<std::uint64_t>(window >> (index * bits % 8)) &
         ~std::uint64_t{0} >> (64 - bits);
}

/// The sums wrap round, so those of 32 bits are right in their lower halves.
std::vector<std::uint64_t> decode_deltas(ByteCursor& in, std::size_t count) {
  constexpr std::uint64_t kLargestBlock = 1 << 24;
  const std::uint64_t block = in.varint();
  const std::uint64_t parts = in.varint();
  if (parts == 0 || block == 0 || block > kLargestBlock || block % parts != 0 ||
      block / parts % 8 != 0 || in.varint() != count) {
    in.fail();
  }
  std::vector<std::uint64_t> numbers = {static_cast<std::uint64_t>(in.zigzag())};
  while (numbers.size() < count) {
    const auto least = static_cast<std::uint64_t>(in.zigzag());
    for (const char width : in.take(parts)) {
      if (numbers.size() == count) break;
      const unsigned bits = static_cast<std::uint8_t>(width);
      if (bits > 64) in.fail();
      const std::string_view packed = in.take(block / parts * bits / 8);
      for (std::size_t at = 0; at < block / parts && numbers.size() < count; ++at) {
        numbers.push_back(numbers.back() + least + unpack_number(packed, at, bits));
      }
    }
  }
  numbers.resize(count);
  return numbers;
}

void append_bytes_of(std::string& plain, std::uint64_t number, std::size_t width) {
  plain.append(reinterpret_cast<const char*>(&number), width);
}

/// With `shares_prefixes`, each starts with some of the one before.
std::string decode_strings(ByteCursor& in, bool shares_prefixes, const Leaf& leaf,
                           std::size_t count) {
  const auto prefixes =
      shares_prefixes ? decode_deltas(in, count) : std::vector<std::uint64_t>(count);
  const auto lengths = decode_deltas(in, count);
  std::string plain;
  std::string value;
  for (std::size_t at = 0; at < count; ++at) {
    const auto prefix = static_cast<std::uint32_t>(prefixes[at]);
    if (prefix > value.size()) in.fail();
    value.replace(prefix, std::string::npos, in.take(static_cast<std::uint32_t>(lengths[at])));
    if (leaf.width != 0 && value.size() != leaf.width) in.fail();
    check_byte_limit(plain.size() + value.size());
    if (leaf.width == 0) append_bytes_of(plain, value.size(), sizeof(std::uint32_t));
    plain += value;
  }
  return plain;
}

}  // namespace

std::vector<std::uint32_t> decode_runs(std::string_view bytes, unsigned bits, std::size_t count) {
  ByteCursor in(bytes, kDamagedPage);
  if (bits > 32) in.fail();
  std::vector<std::uint32_t> numbers;
  while (numbers.size() < count) {
    const std::uint64_t header = in.varint();
    const std::size_t left = count - numbers.size();
    const std::size_t length = std::min(header / 2, left);
    if (header % 2 == 0) {
      numbers.insert(numbers.end(), length, unpack_number(in.take((bits + 7) / 8), 0, bits));
      continue;
    }
    // It counts groups of eight. Some writers leave out what the last does not use.
    const std::size_t wanted = std::min(8 * length, left);
    const std::string_view packed = in.take((wanted * bits + 7) / 8);
    for (std::size_t at = 0; at < wanted; ++at) numbers.push_back(unpack_number(packed, at, bits));
  }
  return numbers;
}

std::string to_plain(std::string_view bytes, Encoding encoding, const Leaf& leaf,
                     std::size_t count) {
  ByteCursor in(bytes, kDamagedPage);
  std::string plain;
  if (count == 0) return plain;
  const bool is_boolean = leaf.type == Type::kBoolean;
  const bool is_integer = leaf.type == Type::kInt32 || leaf.type == Type::kInt64;
  const bool is_bytes = leaf.type == Type::kBytes || leaf.type == Type::kFixedBytes;
  if (is_boolean && encoding == Encoding::kPlain) {
    const std::string_view packed = in.take((count + 7) / 8);
    for (std::size_t at = 0; at < count; ++at)
      append_bytes_of(plain, unpack_number(packed, at, 1), 1);
  } else if (is_boolean && encoding == Encoding::kRle) {
    for (const auto bit : decode_runs(in.take(in.fixed<std::uint32_t>()), 1, count)) {
      append_bytes_of(plain, bit, 1);
    }
  } else if (is_integer && encoding == Encoding::kDeltas) {
    for (const auto number : decode_deltas(in, count)) append_bytes_of(plain, number, leaf.width);
  } else if (is_bytes &&
             (encoding == Encoding::kDeltaLengths || encoding == Encoding::kDeltaPrefixes)) {
    plain = decode_strings(in, encoding == Encoding::kDeltaPrefixes, leaf, count);
  } else if (!is_boolean && leaf.width > 0 && encoding == Encoding::kByteStreamSplit) {
    const std::string_view streams = in.take(count * leaf.width);
    plain.resize(streams.size());
    for (std::size_t at = 0; at < streams.size(); ++at) {
      plain[at % count * leaf.width + at / count] = streams[at];
    }
  } else {
    throw DataError(concat("one of its pages has the encoding ", static_cast<int>(encoding),
                           ", which is not read"));
  }
  return plain;
}

}  // namespace feedline::parquet
