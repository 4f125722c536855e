#include "sources/tar/sample_reader.h"

#include <algorithm>
#include <limits>

#include "core/sample_limits.h"
#include "core/text.h"
#include "sources/arrays/npy.h"
#include "sources/arrays/numbers.h"
#include "sources/arrays/strided.h"
#include "sources/plain_text.h"
#include "sources/tar/fields.h"

namespace feedline {
namespace {

std::string_view text_of(const Value& value) {
  return {reinterpret_cast<const char*>(value.bytes().data()), value.bytes().size()};
}

void parse_label(const std::string& extension, Value& value) {
  constexpr std::size_t kShown = 40;
  const std::optional<Number> number = parse_number(trim(text_of(value)));
  if (number && number->integer) return value.set(*number->integer);
  throw DataError(
      concat("its .", extension, " holds \"", text_of(value).substr(0, kShown),
             R"(", and a label must be an integer. To get it as text, pass fields={"name": (")",
             extension, R"(", "text"), ...}.)"));
}

void parse_array(const std::string& extension, Value& value) {
  const std::string file(text_of(value));
  const std::optional<NpyHeader> header = parse_npy_header(file);
  if (!header) throw DataError(concat("its .", extension, " is no .npy file"));
  const ArrayFormat& format = header->format;
  const Shape strides =
      format.strides.empty() ? dense_strides(format.dtype, format.shape) : format.strides;
  if (reach_of(format.dtype, format.shape, strides).bytes >
      std::ssize(file) - header->data_offset) {
    throw DataError(concat("its .", extension, " is cut short"));
  }
  const std::span<std::byte> numbers = value.allocate(format.dtype, format.shape);
  if (numbers.empty()) return;
  Packer(format.dtype, format.shape, strides)
      .pack(reinterpret_cast<const std::byte*>(file.data()) + header->data_offset, numbers.data());
  if (format.big_endian) swap_byte_order(format.dtype, numbers);
}

void convert_to_boxes(const std::string& extension, Value& value) {
  const DType dtype = value.dtype();
  const Shape shape = value.shape();
  const std::string numbers(text_of(value));
  const bool has_corners = shape == Shape{4} || (shape.size() == 2 && shape[1] == 4);
  if (!(has_corners || numbers.empty()) || !can_convert(dtype, DType::kFloat32)) {
    throw DataError(concat("its .", extension, " is ", Choice(dtype).name(), " of shape ",
                           to_text(shape), ", and boxes are numbers of shape (boxes, 4)"));
  }
  const auto count = static_cast<std::int64_t>(numbers.size() / size_of(dtype) / 4);
  const std::span<std::byte> corners = value.allocate(DType::kFloat32, {count, 4});
  const std::span<const std::byte> stored = std::as_bytes(std::span(numbers));
  if (dtype == DType::kFloat32) {
    std::ranges::copy(stored, corners.begin());
  } else {
    convert_numbers(dtype, stored, DType::kFloat32, corners.data());
  }
}

}  // namespace

const TarMember* TarSampleReader::find(const TarField& field) const {
  const TarIndex& index = shard_->index();
  const TarMember* found = nullptr;
  for (const std::string& extension : field.extensions) {
    for (const TarMember& member : index.members_of(sample_)) {
      if (index.extensions[member.extension] != extension) continue;
      if (found != nullptr) {
        throw DataError(concat("the shard has two .", extension, " members with this key"));
      }
      found = &member;
    }
    if (found != nullptr) break;
  }
  return found;
}

std::optional<TarSampleReader::Range> TarSampleReader::range_of(
    std::span<const TarField> fields) const {
  // About what a round trip is worth.
  constexpr std::int64_t kMostUnwanted = 256 << 10;
  std::int64_t start = std::numeric_limits<std::int64_t>::max();
  std::int64_t end = 0;
  std::int64_t wanted = 0;
  int members = 0;
  for (const TarField& field : fields) {
    const TarMember* member = find(field);
    if (member == nullptr || member->is_small()) continue;
    start = std::min(start, member->place);
    end = std::max(end, member->place + member->size);
    wanted += member->size;
    ++members;
  }
  if (members < 2 || end - start > wanted + kMostUnwanted || !within_byte_limit(end - start))
    return std::nullopt;
  return Range{start, end - start};
}

bool TarSampleReader::read_together(std::span<const TarField> fields) {
  const std::optional<Range> range = range_of(fields);
  if (!range) return true;
  together_.resize(range->length);
  together_start_ = range->start;
  return shard_->origin().try_read(range->start, std::as_writable_bytes(std::span(together_)),
                                   context_);
}

void TarSampleReader::discard(std::span<const TarField> fields) const try {
  const Input& object = shard_->origin();
  if (const std::optional<Range> range = range_of(fields)) {
    object.discard(range->start, range->length);
  }
  for (const TarMember& member : shard_->index().members_of(sample_)) {
    if (!member.is_small()) object.discard(member.place, member.size);
  }
} catch (const DataError&) {
  return;  // It has a member twice, so nothing of it was read.
}

bool TarSampleReader::read(const TarField& field, Value& value) {
  const TarIndex& index = shard_->index();
  if (field.extensions.front() == kKeyExtension) {
    value.set_bytes(index.key(sample_));
    return true;
  }
  const TarMember* member = find(field);
  if (member == nullptr) {
    throw DataError(concat(
        "it lacks the field \"", field.name, "\" (", join(field.extensions, " or "),
        "), and has only: ", index.describe_members(sample_), ". Pass fields= to read fewer."));
  }
  if (!read_member(*member, value)) return false;
  const std::string& extension = index.extensions[member->extension];
  if (field.kind == Kind::kLabel) {
    parse_label(extension, value);
  } else if (field.kind == Kind::kArray ||
             (!is_string(*field.kind) && extension.ends_with("npy"))) {
    parse_array(extension, value);
    if (field.kind == Kind::kBoxes) convert_to_boxes(extension, value);
  }
  return true;
}

bool TarSampleReader::read_member(const TarMember& member, Value& value) {
  if (member.is_small()) {
    value.set_bytes({reinterpret_cast<const char*>(&member.place), member.size});
  } else if (!together_.empty()) {
    value.set_bytes(
        std::string_view(together_).substr(member.place - together_start_, member.size));
  } else {
    return tar_.read(member, value.allocate_bytes(member.size), context_);
  }
  return true;
}

}  // namespace feedline
