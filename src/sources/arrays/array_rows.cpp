#include "sources/arrays/array_rows.h"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <numeric>
#include <utility>

#include "core/scratch.h"
#include "core/text.h"
#include "feedline/error.h"

namespace feedline {
namespace {

ArrayFormat checked(ArrayFormat format) {
  const Shape& shape = format.shape;
  if (shape.empty()) throw DataError("it is a single number, and has no rows");
  if (shape.size() > kMaxAxes || std::ranges::min(shape) < 0 ||
      (!format.strides.empty() && format.strides.size() != shape.size())) {
    throw DataError(concat("no array has the shape (", join(shape), ") and the strides (",
                           join(format.strides), ")"));
  }
  Shape dense = dense_strides(format.dtype, shape);
  if (format.strides.empty()) format.strides = std::move(dense);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] <= 1) format.strides[axis] = 0;  // It could be anything.
  }
  if (reach_of(format.dtype, shape, format.strides).bytes == 0)
    std::ranges::fill(format.strides, 0);
  return format;
}

std::span<const std::int64_t> of_a_row(const Shape& values) {
  return std::span(values).subspan(1);
}

template <std::size_t kBytes>
void copy_numbers(const std::byte* data, std::int64_t stride, std::span<const std::int64_t> indices,
                  std::byte* out) {
  for (const std::int64_t index : indices) {
    std::memcpy(out, data + index * stride, kBytes);
    out += kBytes;
  }
}

/// The kernel copies, so that a page past the end of a file that shrank is an error and no SIGBUS.
void read_mapping(const std::byte* from, std::span<std::byte> into) {
  while (!into.empty()) {
    const iovec target = {into.data(), into.size()};
    const iovec source = {const_cast<std::byte*>(from), into.size()};
    const ssize_t got = process_vm_readv(getpid(), &target, 1, &source, 1, 0);
    if (got < 0 && errno != EFAULT) {  // Some sandboxes forbid the call.
      std::memcpy(into.data(), from, into.size());
      return;
    }
    if (got <= 0) throw StorageError("its mapping cannot be read. Check the disk or the mount.");
    from += got;
    into = into.subspan(got);
  }
}

/// Returns what `use` does, and puts the file's name before its errors.
template <typename Use>
auto naming_file(const std::string& name, Use use) try {
  return use();
} catch (const StorageError& error) {
  throw StorageError(concat(name, ": ", error.cause()));
} catch (const DataError& error) {
  throw DataError(concat(name, ": ", error.cause()));
}

}  // namespace

ArrayRows::ArrayRows(ArrayFormat format)
    : format_(checked(std::move(format))),
      row_elements_(
          std::accumulate(shape().begin() + 1, shape().end(), std::int64_t{1}, std::multiplies())),
      row_bytes_(row_elements_ * static_cast<std::int64_t>(size_of(dtype()))),
      row_reach_(reach_of(dtype(), of_a_row(shape()), of_a_row(format_.strides))),
      packer_(dtype(), of_a_row(shape()), of_a_row(format_.strides)) {}

ArrayRows::ArrayRows(const std::byte* data, ArrayFormat format, std::shared_ptr<const void> owner)
    : ArrayRows(std::move(format)) {
  if (data == nullptr && shape()[0] * row_bytes_ > 0) throw DataError("its address is null");
  data_ = data;
  owner_ = std::move(owner);
}

ArrayRows::ArrayRows(const std::byte* data, ArrayFormat format, std::shared_ptr<const void> owner,
                     const std::filesystem::path& path)
    : ArrayRows(std::move(format)) {
  owner_ = std::move(owner);
  data_ = data;
  file_ = std::make_shared<LocalInput>(path, InputUse::kRandomReads);
  name_ = path;
  if (is_better_in_memory()) load(reach_of(dtype(), shape(), format_.strides), {});
}

ArrayRows::ArrayRows(std::string name, std::shared_ptr<const Input> file, std::int64_t offset,
                     ArrayFormat format, const ReadContext& context)
    : ArrayRows(std::move(format)) {
  const ByteReach whole = reach_of(dtype(), shape(), format_.strides);
  if (offset < -whole.low || offset > file->size() - whole.low - whole.bytes) {
    throw DataError(concat("it is cut short: it has ", file->size(), " bytes, too few for ",
                           Choice(dtype()).name(), " of shape ", to_text(shape()), " from byte ",
                           offset, " on"));
  }
  offset_ = offset;
  file_ = std::move(file);
  name_ = std::move(name);
  if (is_better_in_memory()) load(whole, context);
}

bool ArrayRows::is_better_in_memory() const {
  // Labels take less memory than a list of file names would, and are not worth a read each.
  constexpr std::int64_t kTinyRowBytes = 16;
  const std::int64_t stride = std::abs(format_.strides[0]);
  const bool is_tiny = row_bytes_ <= stride && stride <= kTinyRowBytes;
  // In Fortran order, each row is spread over the whole file.
  const bool is_interleaved = row_reach_.bytes > std::max(stride, 2 * row_bytes_);
  return is_tiny || is_interleaved;
}

void ArrayRows::load(ByteReach whole, const ReadContext& context) {
  if (whole.bytes / sysconf(_SC_PAGESIZE) > sysconf(_SC_PHYS_PAGES) / 2) {
    throw DataError(concat("rows that are tiny or in Fortran order are held in memory, and its ",
                           bytes_text(whole.bytes), " are too many. Save it in C order, or in ",
                           "longer rows."));
  }
  const std::shared_ptr<std::byte[]> memory =
      std::make_unique_for_overwrite<std::byte[]>(whole.bytes);
  read_file(whole.low, {memory.get(), static_cast<std::size_t>(whole.bytes)}, context);
  check_file(context);
  file_.reset();
  data_ = memory.get() - whole.low;
  owner_ = memory;
}

bool ArrayRows::gather(std::span<const std::int64_t> indices, DType dtype, std::byte* out,
                       const ReadContext& context) const {
  if (row_bytes_ == 0) return true;
  const bool converts = dtype != format_.dtype;
  if (!converts && !format_.big_endian && packer_.is_plain()) {
    if (file_) return copy_from_file(indices, out, context);
    copy_from_memory(indices, out);
    return true;
  }
  thread_local Scratch<std::byte> staging;
  for (const std::int64_t index : indices) {
    const std::span<std::byte> row(converts ? staging.take(row_bytes_) : out, row_bytes_);
    if (!pack_row(index, row.data(), context)) return false;
    if (format_.big_endian) swap_byte_order(format_.dtype, row);
    if (converts) convert_numbers(format_.dtype, row, dtype, out);
    out += row_elements_ * size_of(dtype);
  }
  staging.release_if_large();
  return true;
}

void ArrayRows::copy_from_memory(std::span<const std::int64_t> indices, std::byte* out) const {
  const std::int64_t stride = format_.strides[0];
  if (row_bytes_ == 4) return copy_numbers<4>(data_, stride, indices, out);
  if (row_bytes_ == 8) return copy_numbers<8>(data_, stride, indices, out);
  for (std::size_t row = 0; row < indices.size(); ++row) {
    // The processor follows a row once it has begun, but cannot guess where the next one is.
    constexpr std::size_t kAhead = 4;
    if (row + kAhead < indices.size()) __builtin_prefetch(data_ + indices[row + kAhead] * stride);
    std::memcpy(out + row * row_bytes_, data_ + indices[row] * stride, row_bytes_);
  }
}

bool ArrayRows::copy_from_file(std::span<const std::int64_t> indices, std::byte* out,
                               const ReadContext& context) const {
  const std::int64_t stride = format_.strides[0];
  while (!indices.empty()) {
    std::size_t run = 1;  // Rows that follow each other take one read.
    while (stride == row_bytes_ && run < indices.size() && indices[run] == indices[run - 1] + 1) {
      ++run;
    }
    if (!read_file(indices[0] * stride, {out, run * row_bytes_}, context)) return false;
    out += run * row_bytes_;
    indices = indices.subspan(run);
  }
  return true;
}

bool ArrayRows::pack_row(std::int64_t index, std::byte* out, const ReadContext& context) const {
  const std::int64_t start = index * format_.strides[0];
  if (!file_) {
    packer_.pack(data_ + start, out);
    return true;
  }
  if (packer_.is_plain()) return copy_from_file({&index, 1}, out, context);
  thread_local Scratch<std::byte> staging;
  const std::span<std::byte> stored(staging.take(row_reach_.bytes), row_reach_.bytes);
  if (!read_file(start + row_reach_.low, stored, context)) return false;
  packer_.pack(stored.data() - row_reach_.low, out);
  staging.release_if_large();
  return true;
}

/// `offset` counts from the first element.
bool ArrayRows::read_file(std::int64_t offset, std::span<std::byte> into,
                          const ReadContext& context) const {
  return naming_file(name_, [&] {
    try {
      if (data_ == nullptr) return file_->try_read(offset_ + offset, into, context);
      read_mapping(data_ + offset, into);  // It may have been edited, unlike the file.
      return true;
    } catch (const DataError&) {
      if (!file_->check(context)) return false;  // A change is the likelier cause, and throws.
      throw;
    }
  });
}

std::optional<std::uint64_t> ArrayRows::check_file(const ReadContext& context) const {
  return naming_file(name_, [&] { return file_->check(context); });
}

}  // namespace feedline
