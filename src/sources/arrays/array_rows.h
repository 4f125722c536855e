#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

#include "feedline/sources/array.h"
#include "io/content_log.h"
#include "sources/arrays/data_file.h"
#include "sources/arrays/strided.h"

namespace feedline {

/// How many of a source's rows have a ContentRecord at most. Those take 32 MB.
inline constexpr std::int64_t kMostRecordedRows = 1 << 22;

/// The rows of an array in memory or in a file, for any thread to read. The constructors throw
/// DataError for a format that makes no sense, or that the file is too short for.
class ArrayRows {
 public:
  ArrayRows(const std::byte* data, ArrayFormat format, std::shared_ptr<const void> owner);
  /// `data` lies in a mapping of the file at `path`.
  ArrayRows(const std::byte* data, ArrayFormat format, std::shared_ptr<const void> owner,
            const std::filesystem::path& path);
  /// `file` is the one at `path`, and has the first element at `offset`.
  ArrayRows(const std::filesystem::path& path, std::unique_ptr<const File> file,
            std::int64_t offset, ArrayFormat format);

  DType dtype() const { return format_.dtype; }
  const Shape& shape() const { return format_.shape; }
  std::int64_t row_elements() const { return row_elements_; }

  /// Writes rows one after another, in row-major order, as `dtype`: see can_convert(). The caller
  /// has checked the indices.
  void gather(std::span<const std::int64_t> indices, DType dtype, std::byte* out) const;

  /// Whether rows are read from a file as they are needed.
  bool is_in_file() const { return file_ != nullptr; }
  /// Must follow gather() if so, as DataFile::check does.
  std::uint64_t check_file() const { return file_->check(); }

 private:
  explicit ArrayRows(ArrayFormat format);

  bool is_better_in_memory() const;
  void load(ByteReach whole);

  void copy_from_memory(std::span<const std::int64_t> indices, std::byte* out) const;
  void copy_from_file(std::span<const std::int64_t> indices, std::byte* out) const;
  void pack_row(std::int64_t index, std::byte* out) const;

  ArrayFormat format_;
  std::int64_t row_elements_;
  std::int64_t row_bytes_;
  ByteReach row_reach_;
  Packer packer_;

  const std::byte* data_ = nullptr;
  std::shared_ptr<const void> owner_;
  std::unique_ptr<const DataFile> file_;  // If so, there is no `data_`.
  std::int64_t offset_ = 0;
};

}  // namespace feedline
