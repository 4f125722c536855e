#include "feedline/sources/arrays.h"

#include <algorithm>
#include <numeric>

#include "core/file_formats.h"
#include "core/tensors.h"
#include "core/text.h"
#include "feedline/sources/array.h"
#include "io/open.h"
#include "sources/arrays/array_rows.h"
#include "sources/arrays/npy.h"
#include "sources/arrays/roles.h"
#include "sources/digest.h"
#include "sources/indexing.h"

namespace feedline {
namespace {

[[noreturn]] void refuse_other_file(const std::filesystem::path& path, std::string_view start) {
  if (path.extension() == ".npz") {
    throw DataError("it is an archive of arrays. Pass them all, as Arrays(**numpy.load(path)).");
  }
  refuse_if_other_format(start.substr(0, kMagicBytes), "a .npy file");
  throw DataError("it is no .npy file, such as numpy.save writes");
}

}  // namespace

struct Array::Data {
  std::optional<ArrayRows> numbers;
  std::vector<std::string> strings = {};          ///< If there are no numbers.
  std::shared_ptr<const RemoteStore> store = {};  ///< For numbers that lie on a server.
};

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

Array Array::npy(const std::filesystem::path& path, const RemoteOptions& remote) {
  return opening(path, [&] {
    const auto store = std::make_shared<RemoteStore>(remote);
    const std::shared_ptr<const Input> file = open_input(path, InputUse::kRandomReads, *store);
    const std::string start = file->read_text(0, kMaxNpyHeaderBytes);
    const std::optional<NpyHeader> header = parse_npy_header(start);
    if (!header) refuse_other_file(shown_path(path.native()), start);
    ArrayRows rows(shown_path(path.native()), file, header->data_offset, header->format, {});
    return Array(std::make_shared<Data>(Data{std::move(rows), {}, store}), std::nullopt);
  });
}

Array Array::file(const std::filesystem::path& path, std::int64_t offset, ArrayFormat format,
                  const RemoteOptions& remote) {
  return opening(path, [&] {
    const auto store = std::make_shared<RemoteStore>(remote);
    ArrayRows rows(shown_path(path.native()), open_input(path, InputUse::kRandomReads, *store),
                   offset, std::move(format), {});
    return Array(std::make_shared<Data>(Data{std::move(rows), {}, store}), std::nullopt);
  });
}

Array Array::text(std::vector<std::string> rows) {
  return {std::make_shared<Data>(Data{std::nullopt, std::move(rows)}), Kind::kText};
}

Array Array::bytes(std::vector<std::string> rows) {
  return text(std::move(rows)).as(Kind::kBytes);
}

Array Array::as(Kind kind) const {
  if (is_media(kind) && kind_ == Kind::kBytes) return {data_, kind};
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

struct Arrays::Table {
  explicit Table(const Named& arrays);

  bool read(std::size_t field, std::int64_t index, Value& value, const ReadContext& context) const;
  /// As ArrayRows::gather, but it throws DataError if a row in a file has changed.
  bool gather(std::size_t field, std::span<const std::int64_t> indices, std::byte* out,
              const ReadContext& context) const;
  std::uint64_t digest() const;

  std::vector<std::shared_ptr<const Array::Data>> columns;
  std::vector<Role> roles;
  std::vector<ContentLog> logs;
  bool is_remote = false;
  std::int64_t size = 0;
  std::uint64_t fingerprint = 0;
};

Arrays::Table::Table(const Named& arrays) {
  if (arrays.empty()) throw ConfigError("Arrays needs at least one array, with a name");
  std::vector<StoredField> stored;
  for (const auto& [name, array] : arrays) {
    const std::optional<ArrayRows>& numbers = array.data_->numbers;
    const std::int64_t rows = numbers ? numbers->shape()[0] : std::ssize(array.data_->strings);
    if (columns.empty()) size = rows;
    if (rows != size) {
      throw ConfigError(concat("the arrays must have one length, but \"", arrays[0].first,
                               "\" has ", size, " rows and \"", name, "\" has ", rows));
    }
    columns.push_back(array.data_);
    const bool is_in_file = numbers && numbers->is_in_file();
    logs.push_back(is_in_file ? ContentLog(rows, kMostRecordedRows) : ContentLog());
    StoredField& field = stored.emplace_back(StoredField{name, array.kind_});
    if (numbers) {
      is_remote |= numbers->is_remote();
      field.dtype = numbers->dtype();
      field.shape.assign(numbers->shape().begin() + 1, numbers->shape().end());
    }
  }
  roles = assign_roles(stored);
  fingerprint = digest();
}

bool Arrays::Table::read(std::size_t field, std::int64_t index, Value& value,
                         const ReadContext& context) const {
  const Array::Data& data = *columns[field];
  if (!data.numbers) {
    value.set_bytes(data.strings[index]);
    return true;
  }
  const Role& role = roles[field];
  return gather(field, {&index, 1}, value.allocate(role.dtype, role.shape).data(), context);
}

bool Arrays::Table::gather(std::size_t field, std::span<const std::int64_t> indices, std::byte* out,
                           const ReadContext& context) const {
  const ArrayRows& numbers = *columns[field]->numbers;
  const DType wanted = roles[field].dtype;
  const DType dtype = size_of(wanted) == 1 ? numbers.dtype() : wanted;  // For bools.
  if (!numbers.gather(indices, dtype, out, context)) return false;
  if (!numbers.is_in_file()) return true;
  const std::optional<std::uint64_t> version = numbers.check_file(context);
  if (!version) return false;
  const std::size_t row_bytes = numbers.row_elements() * size_of(dtype);
  for (std::size_t row = 0; row < indices.size(); ++row) {
    logs[field].check(indices[row], *version, {out + row * row_bytes, row_bytes});
  }
  return true;
}

std::uint64_t Arrays::Table::digest() const {
  constexpr std::size_t kMostRows = 64;
  constexpr std::size_t kMostBytes = std::size_t{16} << 20U;
  std::uint64_t sum = 0;  // The order of the fields does not matter.
  Value value;
  for (std::size_t field = 0; field < roles.size(); ++field) {
    const Role& role = roles[field];
    Digest digest;
    digest.add(role.field.name).add(to_text(role.shape));
    const std::size_t affordable =
        kMostBytes / std::max<std::size_t>(bytes_of(role.dtype, role.shape), 1);
    const auto rows = std::min(size, static_cast<std::int64_t>(std::min(affordable, kMostRows)));
    for (std::int64_t row = 0; row < rows; ++row) {
      try {
        read(field, size / rows * row + size % rows * row / rows, value, {});
        digest.add(value.bytes());
      } catch (const StorageError&) {
        throw;
      } catch (const DataError&) {
        digest.add(row);  // A bad sample is reported at its batch.
      }
    }
    sum += digest.value();
  }
  return sum;
}

Arrays::Arrays(const Named& arrays) : table_(std::make_shared<Table>(arrays)) {}

std::int64_t Arrays::size() const {
  return table_->size;
}

Schema Arrays::schema() const {
  Schema schema;
  for (const Role& role : table_->roles) schema.push_back(role.field);
  return schema;
}

SourceTraits Arrays::traits() const {
  return {.is_slow = table_->is_remote};
}

ReadStatus Arrays::try_read(std::int64_t index, Sample& sample, const ReadContext& context) const {
  check_index(index, size());
  for (std::size_t field = 0; field < table_->roles.size(); ++field) {
    if (!table_->read(field, index, sample[field], context)) return ReadStatus::kWouldWait;
  }
  return ReadStatus::kDone;
}

bool Arrays::try_read_rows(std::span<const std::int64_t> indices,
                           std::span<std::byte* const> columns, const ReadContext& context) const {
  for (const std::int64_t index : indices) check_index(index, table_->size);
  for (std::size_t field = 0; field < columns.size(); ++field) {
    const bool is_mask = table_->roles[field].field.kind == Kind::kMask;
    if (!table_->columns[field]->numbers || is_mask) return false;
    if (!table_->gather(field, indices, columns[field], context)) return false;
  }
  return true;
}

std::vector<std::int64_t> Arrays::labels() const {
  const auto role = std::ranges::find(table_->roles, Field::label("label"), &Role::field);
  if (role == table_->roles.end()) return {};
  std::vector<std::int64_t> indices(size());
  std::iota(indices.begin(), indices.end(), 0);
  std::vector<std::int64_t> labels(size());
  table_->gather(role - table_->roles.begin(), indices, reinterpret_cast<std::byte*>(labels.data()),
                 {});
  return labels;
}

std::uint64_t Arrays::fingerprint() const {
  return table_->fingerprint;
}

}  // namespace feedline
