#include "runtime/building/column.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <utility>

namespace feedline {
namespace {

// Handing a smaller row to another thread costs about as much as copying it.
constexpr std::size_t kRowWorthSharing = std::size_t{64} << 10U;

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

/// Fills `bytes` with copies of `element`.
void repeat(const std::string& element, std::byte* start, std::size_t bytes) {
  for (std::size_t at = 0; at < bytes; at += element.size()) {
    std::memcpy(start + at, element.data(), element.size());
  }
}

}  // namespace

Shape patch_table_shape(const Output& output, std::int64_t rows) {
  return {rows, views_of(output.field.shape), output.deferred_patches, sizeof(PlainPatch)};
}

void Column::begin(std::int64_t rows) {
  rows_ = rows;
  if (output_.has_fixed_shape()) {
    allocate(output_.field.shape);
  } else {
    loose_.resize(rows);
  }
  if (output_.deferred_patches == 0) return;
  patches_ =
      destination_.patch_buffer(route_, bytes_of(DType::kUInt8, patch_table_shape(output_, rows)));
  std::uninitialized_fill(patches_of(0), patches_of(rows), PlainPatch{});
}

void Column::allocate(const Shape& row_shape) {
  row_shape_ = row_shape;
  row_bytes_ = bytes_of(output_.field.dtype, row_shape);
  buffer_ =
      destination_.host_buffer(route_, bytes_of(output_.field.dtype, with_rows(rows_, row_shape)));
}

std::byte* Column::reserve(std::int64_t row, const Shape& shape) {
  if (loose_.empty()) return address(row);
  LooseRow& loose = loose_[row];
  loose.shape = shape;
  if (output_.is_string()) {
    loose.text.resize(shape[0]);
    return reinterpret_cast<std::byte*>(loose.text.data());
  }
  loose.numbers.reset();
  if (!output_.is_ragged()) {
    const std::lock_guard lock(first_picture_mutex_);
    if (!buffer_) allocate(shape);
    if (shape == row_shape_) return address(row);
    // Most likely the batch is lost. This row still runs, since the first may yet be replaced, and
    // so that which error is raised is no matter of timing.
  }
  loose.numbers = destination_.scratch_buffer(route_, bytes_of(output_.field.dtype, shape));
  return loose.numbers.get();
}

PlainPatch* Column::patches_of(std::int64_t row, int view) const {
  return reinterpret_cast<PlainPatch*>(patches_.get()) +
         (row * views_of(output_.field.shape) + view) * output_.deferred_patches;
}

void Column::defer(std::int64_t row, int view, const Patch& patch) {
  if (patch.area.height <= 0 || patch.area.width <= 0) return;
  PlainPatch* end = patches_of(row, view + 1);
  PlainPatch* unused = std::find_if(patches_of(row, view), end,
                                    [](const PlainPatch& other) { return other.area.width == 0; });
  if (unused == end) throw std::logic_error("a view has more patches than its plan allows");
  *unused = to_plain(patch);
}

void Column::forget(std::int64_t row) {
  if (patches_) std::fill(patches_of(row), patches_of(row + 1), PlainPatch{});
}

std::optional<std::int64_t> Column::odd_picture() const {
  if (!output_.is_picture()) return std::nullopt;
  for (std::int64_t row = 1; row < std::ssize(loose_); ++row) {
    if (picture_size(shape_of(row)) != picture_size(shape_of(0))) return row;
  }
  return std::nullopt;
}

bool Column::settle() {
  if (loose_.empty() || output_.is_string()) return false;
  Shape shape = shape_of(0);
  for (const LooseRow& loose : loose_) shape[0] = std::max(shape[0], loose.shape[0]);
  // Pictures are in their places, unless the one that decided their size has been replaced.
  if (!output_.is_ragged() && shape == row_shape_) return false;
  allocate(shape);
  if (output_.is_ragged() && row_bytes_ >= kRowWorthSharing) return true;
  for (std::int64_t row = 0; row < rows_; ++row) gather(row);
  return false;
}

void Column::gather(std::int64_t row) noexcept {
  LooseRow& loose = loose_[row];
  const std::size_t bytes = bytes_of(output_.field.dtype, loose.shape);
  std::memcpy(address(row), loose.numbers.get(), bytes);
  loose.numbers.reset();
  if (output_.field.kind == Kind::kLabel) {
    repeat(minus_one(output_.field.dtype), address(row) + bytes, row_bytes_ - bytes);
  } else {
    std::memset(address(row) + bytes, 0, row_bytes_ - bytes);
  }
}

Cargo Column::take_cargo() {
  const auto whole = [](Buffer buffer, DType dtype, Shape shape) {
    std::byte* data = buffer.get();
    return Tensor(host_storage(std::move(buffer)), data, dtype, std::move(shape));
  };
  const DType dtype = output_.field.dtype;
  Shape shape = with_rows(rows_, row_shape_);
  if (output_.field.kind != Kind::kImage) {
    return {route_, whole(std::move(buffer_), dtype, std::move(shape))};
  }
  Cargo cargo = {
      route_,
      image_tensor(host_storage(std::move(buffer_)), dtype, shape, output_.host_finish.layout),
      output_.device_finish};
  cargo.mix = mix_;
  if (patches_) {
    cargo.patches = whole(std::move(patches_), DType::kUInt8, patch_table_shape(output_, rows_));
  }
  return cargo;
}

std::vector<std::string> Column::take_strings() {
  std::vector<std::string> strings;
  strings.reserve(loose_.size());
  for (LooseRow& loose : loose_) strings.push_back(std::move(loose.text));
  return strings;
}

void Column::clear() {
  buffer_.reset();
  patches_.reset();
  mix_ = {};
  loose_.clear();
}

}  // namespace feedline
