// Reads the cells of a table in Arrow's columnar format, which the bindings hand over as buffers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "feedline/source.h"

namespace feedline::detail {

/// Reads files that are named as fsspec names them: "zip://FILE::ARCHIVE". Copies share the
/// archives. Safe from any thread.
class ZippedFiles {
 public:
  ZippedFiles() = default;
  /// Opens those that are local files, or throws ConfigError.
  explicit ZippedFiles(std::span<const std::string> archives);

  static bool is_zipped(std::string_view path) { return path.starts_with("zip://"); }
  /// Throws DataError with the cause.
  ReadStatus read(std::string_view path, Value& value, const ReadContext& context) const;

 private:
  struct Archives;
  std::shared_ptr<const Archives> archives_;
};

/// One array, without its children. A buffer that it lacks is empty.
struct ArrowArray {
  std::int64_t offset = 0;  ///< Of its first element, in each buffer.
  std::span<const std::byte> validity;
  std::span<const std::byte> offsets;
  int offset_bytes = 0;        ///< 4 or 8, if it has offsets.
  std::int64_t list_size = 0;  ///< For lists without them.
  std::span<const std::byte> data;
};

struct ArrowColumn {
  enum class Layout : std::uint8_t {
    kStrings,  ///< One array, of text or bytes.
    kFiles,    ///< A struct, and its arrays of bytes and of paths.
    kNumbers,  ///< A list for each axis of the field, and then the numbers.
  };
  struct Chunk {
    std::int64_t rows = 0;
    std::vector<ArrowArray> arrays;
  };

  Layout layout = Layout::kStrings;
  /// Of the numbers. The field has the same, or int64 for integers, or float32 for those or
  /// float64.
  DType dtype = DType::kUInt8;
  std::vector<Chunk> chunks;
};

struct ArrowTable {
  std::int64_t size = 0;
  Schema schema;
  std::vector<ArrowColumn> columns;    ///< One for each field.
  std::span<const std::int64_t> rows;  ///< The row of each sample, or none if that is its index.
  std::vector<std::string> classes;
  std::uint64_t fingerprint = 0;
  ZippedFiles zipped;
  std::shared_ptr<const void> owner;  ///< Of all the buffers.
};

/// A null is a bad sample, and so is a cell that lies outside its buffers.
AnySource arrow_source(ArrowTable table);

}  // namespace feedline::detail
