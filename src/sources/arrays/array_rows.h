#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "feedline/sources/array.h"
#include "io/changes.h"
#include "io/input.h"
#include "sources/arrays/numbers.h"

namespace feedline {

/// How many of a source's rows have a ContentRecord at most. Those take 32 MB.
inline constexpr std::int64_t kMostRecordedRows = 1 << 22;

/// The rows of an array in memory, in a file or on a server, for any thread to read. The
/// constructors throw DataError for a format that makes no sense, or that the file is too short
/// for.
class ArrayRows {
 public:
  ArrayRows(const std::byte* data, ArrayFormat format, std::shared_ptr<const void> owner);
  /// `data` lies in a mapping of the file at `path`.
  ArrayRows(const std::byte* data, ArrayFormat format, std::shared_ptr<const void> owner,
            const std::filesystem::path& path);
  /// `file` has the first element at `offset`. Errors in reading it start with `name`.
  ArrayRows(std::string name, std::shared_ptr<const Input> file, std::int64_t offset,
            ArrayFormat format, const ReadContext& context);

  DType dtype() const { return format_.dtype; }
  const Shape& shape() const { return format_.shape; }
  std::int64_t row_elements() const { return row_elements_; }

  /// Writes rows one after another, in row-major order, as `dtype`: see can_convert(). The caller
  /// has checked the indices. Returns false if it would wait and may not.
  bool gather(std::span<const std::int64_t> indices, DType dtype, std::byte* out,
              const ReadContext& context = {}) const;

  /// Whether rows are read from a file as they are needed.
  bool is_in_file() const { return file_ != nullptr; }
  bool is_remote() const { return file_ && file_->local() == nullptr; }
  /// Must follow gather() if it is in a file, as Input::check does.
  std::optional<std::uint64_t> check_file(const ReadContext& context) const;

 private:
  explicit ArrayRows(ArrayFormat format);

  bool is_better_in_memory() const;
  void load(ByteReach whole, const ReadContext& context);

  void copy_from_memory(std::span<const std::int64_t> indices, std::byte* out) const;
  bool copy_from_file(std::span<const std::int64_t> indices, std::byte* out,
                      const ReadContext& context) const;
  bool pack_row(std::int64_t index, std::byte* out, const ReadContext& context) const;
  bool read_file(std::int64_t offset, std::span<std::byte> into, const ReadContext& context) const;

  ArrayFormat format_;
  std::int64_t row_elements_;
  std::int64_t row_bytes_;
  ByteReach row_reach_;
  Packer packer_;

  const std::byte* data_ = nullptr;
  std::shared_ptr<const void> owner_;
  std::shared_ptr<const Input> file_;  // If so, any `data_` lies in a mapping of it.
  std::string name_;
  std::int64_t offset_ = 0;
};

}  // namespace feedline
