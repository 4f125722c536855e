#include "feedline/sources/array.h"

#include "core/file_formats.h"
#include "core/tensors.h"
#include "core/text.h"
#include "sources/arrays/array_data.h"
#include "sources/arrays/npy.h"
#include "sources/opening.h"

namespace feedline {
namespace {

[[noreturn]] void refuse_other_file(const std::filesystem::path& path, const File& file) {
  if (path.extension() == ".npz") {
    throw DataError("it is an archive of arrays. Pass them all, as Arrays(**numpy.load(path)).");
  }
  refuse_if_other_format(file.read_text(0, kMagicBytes), "a .npy file");
  throw DataError("it is no .npy file, such as numpy.save writes");
}

}  // namespace

Array::Array(std::shared_ptr<const Data> data, std::optional<Kind> kind)
    : data_(std::move(data)), kind_(kind) {}

Array::Array(const void* data, ArrayFormat format, std::shared_ptr<const void> owner)
    : data_(opening("an array in memory", [&] {
        return std::make_shared<Data>(Data{
            ArrayRows(static_cast<const std::byte*>(data), std::move(format), std::move(owner))});
      })) {}

Array Array::mapped(const void* data, ArrayFormat format, std::shared_ptr<const void> owner,
                    const std::filesystem::path& path) {
  return opening(path, [&] {
    ArrayRows rows(static_cast<const std::byte*>(data), std::move(format), std::move(owner), path);
    return Array(std::make_shared<Data>(Data{std::move(rows)}), std::nullopt);
  });
}

Array Array::npy(const std::filesystem::path& path) {
  require_local("Arrays", path);
  return opening(path, [&] {
    auto file = std::make_unique<const File>(path);
    const std::optional<NpyHeader> header = read_npy_header(*file);
    if (!header) refuse_other_file(path, *file);
    ArrayRows rows(path, std::move(file), header->data_offset, header->format);
    return Array(std::make_shared<Data>(Data{std::move(rows)}), std::nullopt);
  });
}

Array Array::file(const std::filesystem::path& path, std::int64_t offset, ArrayFormat format) {
  require_local("Arrays", path);
  return opening(path, [&] {
    ArrayRows rows(path, std::make_unique<File>(path), offset, std::move(format));
    return Array(std::make_shared<Data>(Data{std::move(rows)}), std::nullopt);
  });
}

Array Array::text(std::vector<std::string> rows) {
  return {std::make_shared<Data>(Data{std::nullopt, std::move(rows)}), Kind::kText};
}

Array Array::bytes(std::vector<std::string> rows) {
  return text(std::move(rows)).as(Kind::kBytes);
}

Array Array::as(Kind kind) const {
  if (is_string(kind) == data_->numbers.has_value() || kind == Kind::kTransform) {
    throw ConfigError("strings can be text or bytes, and numbers anything else but a transform");
  }
  return {data_, kind};
}

ArrayFormat Array::dense_format(DType dtype, std::int64_t count, const Shape& shape) {
  if (shape.empty()) return {dtype, {count}};
  if (bytes_of(dtype, shape) != count * size_of(dtype)) {
    throw ConfigError(concat(count, " numbers cannot have the shape ", to_text(shape)));
  }
  return {dtype, shape};
}

}  // namespace feedline
