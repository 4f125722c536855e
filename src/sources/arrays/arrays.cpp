#include "feedline/sources/arrays.h"

#include <algorithm>
#include <numeric>

#include "core/tensors.h"
#include "core/text.h"
#include "sources/arrays/array_data.h"
#include "sources/arrays/roles.h"
#include "sources/digest.h"
#include "sources/indexing.h"

namespace feedline {

struct Arrays::Table {
  explicit Table(const Named& arrays);

  void read(std::size_t field, std::int64_t index, Value& value) const;
  /// As ArrayRows::gather, but it throws DataError if a row in a file has changed.
  void gather(std::size_t field, std::span<const std::int64_t> indices, std::byte* out) const;
  std::uint64_t digest() const;

  std::vector<std::shared_ptr<const Array::Data>> columns;
  std::vector<Role> roles;
  std::vector<ContentLog> logs;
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
      field.dtype = numbers->dtype();
      field.shape.assign(numbers->shape().begin() + 1, numbers->shape().end());
    }
  }
  roles = assign_roles(stored);
  fingerprint = digest();
}

void Arrays::Table::read(std::size_t field, std::int64_t index, Value& value) const {
  const Array::Data& data = *columns[field];
  if (!data.numbers) return value.set_bytes(data.strings[index]);
  const Role& role = roles[field];
  gather(field, {&index, 1}, value.allocate(role.dtype, role.shape).data());
}

void Arrays::Table::gather(std::size_t field, std::span<const std::int64_t> indices,
                           std::byte* out) const {
  const ArrayRows& numbers = *columns[field]->numbers;
  const DType wanted = roles[field].dtype;
  const DType dtype = size_of(wanted) == 1 ? numbers.dtype() : wanted;  // For bools.
  numbers.gather(indices, dtype, out);
  if (!numbers.is_in_file()) return;
  const std::uint64_t version = numbers.check_file();
  const std::size_t row_bytes = numbers.row_elements() * size_of(dtype);
  for (std::size_t row = 0; row < indices.size(); ++row) {
    logs[field].check(indices[row], version, {out + row * row_bytes, row_bytes});
  }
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
        read(field, size / rows * row + size % rows * row / rows, value);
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

void Arrays::read(std::int64_t index, Sample& sample) const {
  check_index(index, size());
  for (std::size_t field = 0; field < table_->roles.size(); ++field) {
    table_->read(field, index, sample[field]);
  }
}

bool Arrays::read_rows(std::span<const std::int64_t> indices,
                       std::span<std::byte* const> columns) const {
  for (const std::int64_t index : indices) check_index(index, table_->size);
  for (std::size_t field = 0; field < columns.size(); ++field) {
    const bool is_mask = table_->roles[field].field.kind == Kind::kMask;
    if (!table_->columns[field]->numbers || is_mask) return false;
    table_->gather(field, indices, columns[field]);
  }
  return true;
}

std::vector<std::int64_t> Arrays::labels() const {
  const auto role = std::ranges::find(table_->roles, Field::label("label"), &Role::field);
  if (role == table_->roles.end()) return {};
  std::vector<std::int64_t> indices(size());
  std::iota(indices.begin(), indices.end(), 0);
  std::vector<std::int64_t> labels(size());
  table_->gather(role - table_->roles.begin(), indices,
                 reinterpret_cast<std::byte*>(labels.data()));
  return labels;
}

std::uint64_t Arrays::fingerprint() const {
  return table_->fingerprint;
}

}  // namespace feedline
