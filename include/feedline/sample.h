#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "feedline/read_context.h"
#include "feedline/schema.h"
#include "feedline/view.h"

namespace feedline {

namespace detail {
class ContentRecord;
class LargeFile;
}  // namespace detail

/// Where some bytes lie.
struct Location {
  std::string path;
  std::int64_t offset = 0;
  std::optional<std::int64_t> length = {};  ///< To the end of the file if absent.
  /// The built-in sources notice with this that a file has changed. Others leave it null.
  std::shared_ptr<detail::ContentRecord> record = {};
};

/// One field of one sample. It keeps its memory from sample to sample.
class Value {
 public:
  enum class Form : std::uint8_t { kUnset, kLocated, kBytes, kArray, kLargeFile };

  /// Leaves the reading of an encoded file, text or bytes to the loader, which is then free to
  /// choose when and on which thread. Of a large video or sound, it reads only the part it needs.
  void locate(Location location);
  /// For the built-in sources: a video or a sound that is read piece by piece as it is decoded.
  void set_large_file(std::shared_ptr<const detail::LargeFile> file);

  /// An encoded file, text or bytes.
  void set_bytes(std::string_view bytes);
  /// As set_bytes, for the caller to fill.
  std::span<std::byte> allocate_bytes(std::size_t count);

  /// A single number.
  template <typename T>
  void set(T number) {
    std::memcpy(allocate(dtype_of<T>(), {}).data(), &number, sizeof(T));
  }
  /// An array or an image's pixels, in row-major order, for the caller to fill.
  template <typename T>
  std::span<T> allocate(const Shape& shape) {
    const std::span<std::byte> bytes = allocate(dtype_of<T>(), shape);
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
  std::span<std::byte> allocate(DType dtype, const Shape& shape);

  /// For an image: the size at which it was annotated. If only its stored orientation has that
  /// size, its EXIF orientation is ignored; if neither has, it is a bad sample.
  void expect_size(Size size) { expected_size_ = size; }
  /// For an image: its annotations were drawn on the upright picture, unless Decode says otherwise.
  void expect_upright() { expects_upright_ = true; }

  /// Back to kUnset. Memory that an unusually large sample took is given back.
  void clear();

  Form form() const { return form_; }
  const Location& location() const { return location_; }
  const detail::LargeFile* large_file() const { return large_file_.get(); }
  std::span<const std::byte> bytes() const { return {memory_.get(), size_}; }
  std::span<std::byte> bytes() { return {memory_.get(), size_}; }
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  const std::optional<Size>& expected_size() const { return expected_size_; }
  bool expects_upright() const { return expects_upright_; }

 private:
  Form form_ = Form::kUnset;
  Location location_;
  std::shared_ptr<const detail::LargeFile> large_file_;
  DType dtype_ = DType::kUInt8;
  bool expects_upright_ = false;
  Shape shape_;
  std::optional<Size> expected_size_;
  std::unique_ptr<std::byte[]> memory_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

/// What a source fills in: a value for each field of its schema.
class Sample {
 public:
  /// `schema` must outlive the sample.
  explicit Sample(const Schema& schema)
      : schema_(&schema), owned_(schema.size()), values_(owned_) {}

  /// The values from position `first` on, under the names that `schema` gives them: what a source
  /// that joins others hands to each. It must not outlive this sample.
  Sample part(std::size_t first, const Schema& schema);

  const Schema& schema() const { return *schema_; }

  /// That of the read that is filling it, which may always wait. Its parts have the same.
  ReadContext context() const;

  /// These throw ConfigError if the schema has no such field.
  Value& operator[](std::size_t position);
  Value& operator[](std::string_view name);

  auto begin() { return values_.begin(); }
  auto end() { return values_.end(); }

 private:
  friend class Source;

  Sample(const Schema& schema, std::span<Value> values, const ReadContext* context)
      : schema_(&schema), values_(values), context_(context) {}

  const Schema* schema_;
  std::vector<Value> owned_;
  std::span<Value> values_;
  const ReadContext* context_ = nullptr;
};

}  // namespace feedline
