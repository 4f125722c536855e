#include "feedline/sample.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/sample_limits.h"
#include "core/tensors.h"
#include "feedline/detail/waiting.h"
#include "feedline/source.h"

namespace feedline {

void Value::locate(Location location) {
  location_ = std::move(location);
  form_ = Form::kLocated;
}

void Value::set_large_file(std::shared_ptr<const detail::LargeFile> file) {
  large_file_ = std::move(file);
  form_ = Form::kLargeFile;
  size_ = 0;
}

void Value::set_bytes(std::string_view bytes) {
  const std::span<std::byte> memory = allocate_bytes(bytes.size());
  std::copy(bytes.begin(), bytes.end(), reinterpret_cast<char*>(memory.data()));
}

std::span<std::byte> Value::allocate_bytes(std::size_t count) {
  check_byte_limit(count);
  if (count > capacity_) {
    memory_.reset();
    capacity_ = 0;
    memory_ = std::make_unique_for_overwrite<std::byte[]>(std::bit_ceil(count));
    capacity_ = std::bit_ceil(count);
  }
  form_ = Form::kBytes;
  size_ = count;
  return {memory_.get(), count};
}

std::span<std::byte> Value::allocate(DType dtype, const Shape& shape) {
  const std::span<std::byte> memory = allocate_bytes(bytes_of(dtype, shape));
  form_ = Form::kArray;
  dtype_ = dtype;
  shape_ = shape;
  return memory;
}

void Value::clear() {
  form_ = Form::kUnset;
  size_ = 0;
  expected_size_.reset();
  expects_upright_ = false;
  location_.path.clear();
  large_file_.reset();
  if (capacity_ > kScratchKeptBytes) {
    memory_.reset();
    capacity_ = 0;
  }
}

Sample Sample::part(std::size_t first, const Schema& schema) {
  if (first > values_.size() || schema.size() > values_.size() - first) {
    throw ConfigError("the source asked for a part of a sample beyond its last field");
  }
  return {schema, values_.subspan(first, schema.size()), context_};
}

ReadContext Sample::context() const {
  // A sample that a user's source or op has made for itself belongs to the work on its thread.
  return context_ != nullptr ? context_->waiting() : detail::ContextScope::current();
}

Value& Sample::operator[](std::size_t position) {
  if (position < values_.size()) return values_[position];
  throw ConfigError(concat("the source set field ", position, ", which its schema lacks"));
}

Value& Sample::operator[](std::string_view name) {
  for (std::size_t position = 0; position < values_.size(); ++position) {
    if ((*schema_)[position].name == name) return values_[position];
  }
  throw ConfigError(concat("the source set the field \"", name, "\", which its schema lacks"));
}

ReadStatus Source::try_read(std::int64_t index, Sample& sample, const ReadContext& context) const {
  Sample with_context(sample.schema(), sample.values_, &context);
  read(index, with_context);
  return ReadStatus::kDone;
}

}  // namespace feedline
