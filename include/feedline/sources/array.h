#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "feedline/dtype.h"
#include "feedline/remote_options.h"
#include "feedline/schema.h"
#include "feedline/tensor.h"

namespace feedline {

/// How the numbers of an array are stored.
struct ArrayFormat {
  DType dtype = DType::kUInt8;
  Shape shape;         ///< The first extent counts the rows.
  Shape strides = {};  ///< In bytes, of either sign. None means row-major order.
  bool big_endian = false;
};

/// One field of an Arrays source, with a row for each sample. Copies share the data.
class Array {
 public:
  /// Takes over numbers in row-major order. With no shape, each is a row.
  template <typename T>
  Array(std::vector<T> numbers, const Shape& shape = {})
      : Array(adopt(std::make_shared<const std::vector<T>>(std::move(numbers)), shape)) {}

  /// Borrows memory whose first element is at `data`. `owner` keeps it alive, and may be released
  /// on any thread. With no owner, the memory must outlive the source and its loaders.
  Array(const void* data, ArrayFormat format, std::shared_ptr<const void> owner = {});

  /// As the constructor, for memory that maps the file at `path`. If that file shrinks or its
  /// content changes, reading is a DataError and no SIGBUS.
  static Array mapped(const void* data, ArrayFormat format, std::shared_ptr<const void> owner,
                      const std::filesystem::path& path);
  /// A file that numpy.save wrote, or its address. Rows are read as they are needed.
  static Array npy(const std::filesystem::path& path, const RemoteOptions& remote = {});
  /// Numbers in a file of any other kind, the first of them at `offset`.
  static Array file(const std::filesystem::path& path, std::int64_t offset, ArrayFormat format,
                    const RemoteOptions& remote = {});
  static Array text(std::vector<std::string> rows);
  static Array bytes(std::vector<std::string> rows);

  /// A copy that is of this kind, whatever its name.
  Array as(Kind kind) const;

 private:
  friend class Arrays;
  struct Data;

  Array(std::shared_ptr<const Data> data, std::optional<Kind> kind);

  template <typename T>
  static Array adopt(const std::shared_ptr<const std::vector<T>>& numbers, const Shape& shape) {
    return {numbers->data(), dense_format(dtype_of<T>(), std::ssize(*numbers), shape), numbers};
  }
  static ArrayFormat dense_format(DType dtype, std::int64_t count, const Shape& shape);

  std::shared_ptr<const Data> data_;
  std::optional<Kind> kind_;
};

}  // namespace feedline
