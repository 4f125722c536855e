// What a Parquet file says of itself. The enumerations have the format's own numbers.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "feedline/dtype.h"
#include "io/byte_source.h"

namespace feedline::parquet {

enum class Type : std::uint8_t {
  kBoolean,
  kInt32,
  kInt64,
  kInt96,
  kFloat,
  kDouble,
  kBytes,
  kFixedBytes
};
enum class Codec : std::uint8_t { kNone, kSnappy, kGzip, kLzo, kBrotli, kLz4, kZstd, kRawLz4 };
enum class Encoding : std::uint8_t {
  kPlain = 0,
  kPlainDictionary = 2,
  kRle = 3,
  kDeltas = 5,
  kDeltaLengths = 6,
  kDeltaPrefixes = 7,
  kDictionary = 8,
  kByteStreamSplit = 9,
};

/// A column of single values, or of lists of them. A struct has one for each of its members.
struct Leaf {
  std::string name;  ///< Such as "objects.bbox".
  Type type = Type::kBytes;
  std::size_t width = 0;       ///< Of a stored value. Zero if it varies.
  std::optional<DType> dtype;  ///< Nothing unless it holds numbers.
  bool is_text = false;
  std::string unsupported;  ///< What it holds, such as "dates", if that is not served.
  /// The definition level of a value that is there, and that of an item of each list around it,
  /// from the outermost on.
  int defined = 0;
  std::vector<int> lists;
};

struct ByteRange {
  std::int64_t start = 0;
  std::int64_t end = 0;

  std::int64_t size() const { return end - start; }
};

/// One leaf's values in one row group.
struct ChunkPlace {
  ByteRange pages;
  ByteRange offset_index;  ///< Empty if there is none.
  Codec codec = Codec::kNone;
};

struct RowGroup {
  std::int64_t rows = 0;
  std::vector<ChunkPlace> chunks;  ///< One for each leaf.
};

struct Footer {
  std::vector<Leaf> leaves;
  std::vector<RowGroup> groups;
  std::string features;  ///< The JSON that Hugging Face's `datasets` adds, if it wrote the file.
  std::uint64_t checksum = 0;
};

/// All its ranges lie within the file. Throws DataError.
Footer read_footer(const ByteSource& file, const ReadContext& context);

struct PageHeader {
  enum Kind : std::uint8_t { kData, kIndex, kDictionary, kDataV2 };

  Kind kind = kData;
  std::int64_t header_bytes = 0;
  std::int64_t stored_bytes = 0;  ///< That follow the header.
  std::int64_t plain_bytes = 0;
  std::optional<std::uint32_t> crc;
  std::int64_t count = 0;  ///< Of values, with those that are null.
  Encoding encoding = Encoding::kPlain;
  Encoding repetition_encoding = Encoding::kRle;
  Encoding definition_encoding = Encoding::kRle;
  // In version 2, the levels come first and are never compressed.
  std::int64_t repetition_bytes = 0;
  std::int64_t definition_bytes = 0;
  bool is_compressed = true;

  bool has_rows() const { return kind == kData || kind == kDataV2; }
};

/// Of the page that `bytes` start with. Throws DataError, also if they end too soon.
PageHeader parse_page_header(std::string_view bytes);

struct PageStart {
  std::int64_t offset = 0;
  std::int64_t row = 0;
};

std::vector<PageStart> parse_offset_index(std::string_view bytes);

}  // namespace feedline::parquet
