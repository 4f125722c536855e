// In Arrow's format, an array has a bit for each element that says whether it is valid, unless all
// are. A string or a list reaches from its offset to the next one's, in the data or in the child.
#include "feedline/detail/arrow_table.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "core/text.h"
#include "io/fetch.h"
#include "sources/arrays/numbers.h"
#include "sources/indexing.h"

namespace feedline::detail {
namespace {

/// `count` items of `item_bytes` each, from the one at `first` on.
std::span<const std::byte> items_of(std::span<const std::byte> buffer, std::int64_t first,
                                    std::int64_t count, std::int64_t item_bytes) {
  const std::int64_t items = std::ssize(buffer) / item_bytes;
  if (first < 0 || count < 0 || first > items || count > items - first) {
    throw DataError("its table is damaged: a cell lies outside its buffer");
  }
  return buffer.subspan(first * item_bytes, count * item_bytes);
}

bool bit_of(std::span<const std::byte> bits, std::int64_t at) {
  return (std::to_integer<int>(items_of(bits, at >> 3, 1, 1)[0]) >> (at & 7) & 1) != 0;
}

bool is_null(const ArrowArray& array, std::int64_t at) {
  return !array.validity.empty() && !bit_of(array.validity, array.offset + at);
}

/// Where an element starts in the array's data or child.
std::int64_t start_of(const ArrowArray& array, std::int64_t at) {
  if (array.offset_bytes == 0) return (array.offset + at) * array.list_size;
  const auto bytes = items_of(array.offsets, array.offset + at, 1, array.offset_bytes);
  const auto load = [&](auto number) {
    std::memcpy(&number, bytes.data(), sizeof(number));
    if (number < 0) throw DataError("its table is damaged: an offset is negative");
    return std::int64_t{number};
  };
  return array.offset_bytes == 4 ? load(std::int32_t{}) : load(std::int64_t{});
}

std::optional<std::string_view> string_at(const ArrowArray& array, std::int64_t at) {
  if (is_null(array, at)) return std::nullopt;
  const std::int64_t start = start_of(array, at);
  const auto bytes = items_of(array.data, start, start_of(array, at + 1) - start, 1);
  return std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

[[noreturn]] void refuse_empty_cell(const Field& field) {
  throw DataError(concat("its \"", field.name, "\" is empty"));
}

/// The elements of an array from `begin` to `end`.
struct Elements {
  std::int64_t begin;
  std::int64_t end;
};

void refuse_nulls(const ArrowArray& array, Elements elements, const Field& field) {
  for (std::int64_t at = elements.begin; !array.validity.empty() && at < elements.end; ++at) {
    if (is_null(array, at)) throw DataError(concat("its \"", field.name, "\" has an empty value"));
  }
}

/// The length that all of `lists` have. If there are none, `wanted` stands in for it.
std::int64_t common_length(const ArrowArray& array, Elements lists, std::int64_t wanted,
                           const Field& field) {
  if (lists.begin == lists.end) return std::max<std::int64_t>(wanted, 1);
  const auto length = [&](std::int64_t at) {
    return start_of(array, at + 1) - start_of(array, at);
  };
  const std::int64_t first = length(lists.begin);
  for (std::int64_t at = lists.begin; at < lists.end; ++at) {
    if (length(at) != first || first < 0) {
      throw DataError(concat("the field \"", field.name, "\" has lists of differing lengths"));
    }
  }
  return first;
}

void read_numbers(std::span<const ArrowArray> arrays, std::int64_t row, DType dtype,
                  const Field& field, Value& value) {
  Shape shape;
  bool fits = true;
  Elements elements = {row, row + 1};
  for (const ArrowArray& lists : arrays.first(arrays.size() - 1)) {
    refuse_nulls(lists, elements, field);
    const std::int64_t wanted = field.shape.at(shape.size());
    shape.push_back(common_length(lists, elements, wanted, field));
    fits &= wanted == kVarying || wanted == shape.back();
    if (elements.begin == elements.end) continue;
    elements = {start_of(lists, elements.begin), start_of(lists, elements.end)};
  }
  if (!fits) {
    throw DataError(concat("the field \"", field.name, "\" has the shape ", to_text(shape),
                           ", and should have ", to_text(field.shape),
                           ". If its length varies, declare it in kinds as a Field with "
                           "varying=True."));
  }
  const ArrowArray& numbers = arrays.back();
  const std::int64_t count = elements.end - elements.begin;
  std::byte* const out = value.allocate(field.dtype, shape).data();
  if (count == 0) return;
  refuse_nulls(numbers, elements, field);
  const std::int64_t first = numbers.offset + elements.begin;
  if (dtype == DType::kBool) {
    for (std::int64_t at = 0; at < count; ++at) {
      out[at] = bit_of(numbers.data, first + at) ? std::byte{1} : std::byte{0};
    }
    return;
  }
  const auto stored = items_of(numbers.data, first, count, static_cast<int>(size_of(dtype)));
  if (dtype == field.dtype) {
    std::ranges::copy(stored, out);
  } else {
    in_field(field.name, [&] { convert_numbers(dtype, stored, field.dtype, out); });
  }
}

class ArrowSource final : public NonBlockingSource {
 public:
  explicit ArrowSource(ArrowTable table) : table_(std::move(table)) {
    for (const ArrowColumn& column : table_.columns) {
      PartIndex& chunks = chunks_.emplace_back();
      for (const ArrowColumn::Chunk& chunk : column.chunks) chunks.append(chunk.rows);
    }
  }

  std::int64_t size() const override { return table_.size; }
  Schema schema() const override { return table_.schema; }
  std::vector<std::string> classes() const override { return table_.classes; }
  std::uint64_t fingerprint() const override { return table_.fingerprint; }

  ReadStatus try_read(std::int64_t index, Sample& sample,
                      const ReadContext& context) const override {
    for (std::size_t position = 0; position < table_.columns.size(); ++position) {
      const ArrowColumn& column = table_.columns[position];
      const Field& field = table_.schema[position];
      const Cell cell = find(position, index);
      if (is_null(cell.arrays.front(), cell.row)) refuse_empty_cell(field);
      if (column.layout == ArrowColumn::Layout::kNumbers) {
        read_numbers(cell.arrays, cell.row, column.dtype, field, sample[position]);
      } else if (column.layout == ArrowColumn::Layout::kStrings) {
        sample[position].set_bytes(*string_at(cell.arrays.front(), cell.row));
      } else if (read_file(cell, field, sample[position], context) == ReadStatus::kWouldWait) {
        return ReadStatus::kWouldWait;
      }
    }
    return ReadStatus::kDone;
  }

  /// The path of the first file, if the table has it.
  std::string name(std::int64_t index) const override {
    const auto files =
        std::ranges::find(table_.columns, ArrowColumn::Layout::kFiles, &ArrowColumn::layout);
    if (files == table_.columns.end()) return {};
    const Cell cell = find(files - table_.columns.begin(), index);
    if (is_null(cell.arrays.front(), cell.row)) return {};
    return std::string(string_at(cell.arrays[2], cell.row).value_or(""));
  }

 private:
  struct Cell {
    std::span<const ArrowArray> arrays;
    std::int64_t row;
  };

  Cell find(std::size_t column, std::int64_t index) const {
    check_index(index, table_.size);
    const auto [chunk, row] =
        chunks_[column].find(table_.rows.empty() ? index : table_.rows[index]);
    return {table_.columns[column].chunks[chunk].arrays, row};
  }

  ReadStatus read_file(Cell cell, const Field& field, Value& value,
                       const ReadContext& context) const {
    if (const std::optional<std::string_view> bytes = string_at(cell.arrays[1], cell.row)) {
      value.set_bytes(*bytes);
      return ReadStatus::kDone;
    }
    const std::optional<std::string_view> path = string_at(cell.arrays[2], cell.row);
    if (!path) refuse_empty_cell(field);
    if (path->find('\0') != std::string_view::npos) throw DataError("its path has a zero byte");
    if (ZippedFiles::is_zipped(*path)) return table_.zipped.read(*path, value, context);
    value.locate({std::string(*path)});
    return ReadStatus::kDone;
  }

  ArrowTable table_;
  std::vector<PartIndex> chunks_;  // Of each column.
};

}  // namespace

AnySource arrow_source(ArrowTable table) {
  return std::make_shared<ArrowSource>(std::move(table));
}

}  // namespace feedline::detail
