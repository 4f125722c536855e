#include "runtime/column.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace feedline {
namespace {

/// One element of -1; for an unsigned type, its largest value.
std::string minus_one(DType dtype) {
  const auto bytes = [](auto value) {
    return std::string(reinterpret_cast<const char*>(&value), sizeof(value));
  };
  switch (dtype) {
    case DType::kFloat64: return bytes(-1.0);
    case DType::kComplex64: return bytes(-1.0F) + bytes(0.0F);
    case DType::kComplex128: return bytes(-1.0) + bytes(0.0);
    case DType::kBool: return bytes(false);
    case DType::kFloat16:
    case DType::kBFloat16:
    case DType::kFloat32:
      return visit_float_type(dtype,
                              [&](auto zero) { return bytes(narrow<decltype(zero)>(-1.0F)); });
    default: return bytes(std::int64_t{-1}).substr(0, size_of(dtype));
  }
}

}  // namespace

void Column::begin(std::int64_t rows) {
  rows_ = rows;
  if (output_.has_fixed_shape()) {
    allocate(output_.field.shape);
  } else {
    loose_.resize(rows);
  }
}

void Column::allocate(const Shape& row_shape) {
  row_shape_ = row_shape;
  row_bytes_ = bytes_of(output_.field.dtype, row_shape);
  buffer_ = destination_.host_buffer(route_, rows_ * row_bytes_);
}

std::byte* Column::reserve(std::int64_t row, const Shape& shape) {
  if (loose_.empty()) return address(row);
  LooseRow& loose = loose_[row];
  loose.shape = shape;
  if (output_.field.kind == Kind::kImage) {
    const std::lock_guard lock(first_image_mutex_);
    if (!buffer_) allocate(shape);
    if (shape == row_shape_) return address(row);
    // The batch is lost. This row still runs, so that which error is raised is no matter of timing.
  }
  loose.bytes.resize(bytes_of(output_.is_string() ? DType::kUInt8 : output_.field.dtype, shape));
  return reinterpret_cast<std::byte*>(loose.bytes.data());
}

std::optional<std::int64_t> Column::odd_image() const {
  if (output_.field.kind != Kind::kImage) return std::nullopt;
  for (std::int64_t row = 1; row < std::ssize(loose_); ++row) {
    if (shape_of(row) != shape_of(0)) return row;
  }
  return std::nullopt;
}

void Column::pad_rows() {
  Shape longest = shape_of(0);
  for (const LooseRow& loose : loose_) longest[0] = std::max(longest[0], loose.shape[0]);
  allocate(longest);
  const DType dtype = output_.field.dtype;
  const std::string padding =
      output_.field.kind == Kind::kLabel ? minus_one(dtype) : std::string(size_of(dtype), '\0');
  for (std::int64_t row = 0; row < rows_; ++row) {
    const std::string& bytes = loose_[row].bytes;
    std::memcpy(address(row), bytes.data(), bytes.size());
    for (std::size_t at = bytes.size(); at < row_bytes_; at += padding.size()) {
      std::memcpy(address(row) + at, padding.data(), padding.size());
    }
  }
}

Cargo Column::take_cargo() {
  if (output_.is_ragged()) pad_rows();
  std::byte* data = buffer_.get();
  std::shared_ptr<detail::Storage> storage = host_storage(std::move(buffer_));
  const DType dtype = output_.field.dtype;
  Shape shape = with_rows(rows_, row_shape_);
  if (output_.field.kind != Kind::kImage)
    return {route_, {std::move(storage), data, dtype, std::move(shape)}};
  return {route_, image_tensor(std::move(storage), dtype, shape, output_.host_finish.layout),
          output_.device_finish};
}

std::vector<std::string> Column::take_strings() {
  std::vector<std::string> strings;
  strings.reserve(loose_.size());
  for (LooseRow& loose : loose_) strings.push_back(std::move(loose.bytes));
  return strings;
}

void Column::clear() {
  buffer_.reset();
  loose_.clear();
}

}  // namespace feedline
