#include "runtime/batch_builder.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/text.h"

namespace feedline {
namespace {

class ColumnSink final : public RowSink {
 public:
  ColumnSink(std::deque<Column>& columns, std::int64_t row) : columns_(columns), row_(row) {}

  std::byte* reserve(std::size_t output, const Shape& shape) override {
    return columns_[output].reserve(row_, shape);
  }

  void defer(std::size_t /*output*/, int /*view*/, const Patch& /*patch*/) override {}

 private:
  std::deque<Column>& columns_;
  std::int64_t row_;
};

template <typename T>
std::vector<T> slice(const std::vector<T>& items, RowRange rows) {
  return {items.begin() + rows.first, items.begin() + rows.first + rows.count};
}

}  // namespace

BatchBuilder::BatchBuilder(const Blueprint& blueprint)
    : blueprint_(blueprint),
      rows_(blueprint.reading, blueprint.plan.schema()),
      strings_(blueprint.layout.entries.size()) {
  for (const BatchLayout::Entry& entry : blueprint.layout.entries) {
    columns_.emplace_back(entry.output, blueprint.destination, entry.route);
  }
}

std::int64_t BatchBuilder::begin(detail::PlanStream& plans) {
  const std::int64_t rows = rows_.begin(plans);
  for (Column& column : columns_) column.begin(rows);
  return rows;
}

void BatchBuilder::fill(Lane& lane, std::int64_t first, std::int64_t count) noexcept {
  if (blueprint_.plan.copies_rows() && try_read_rows(lane, first, count)) return;
  const auto write = [&](Sample& sample, std::int64_t row) {
    ColumnSink sink(columns_, row);
    blueprint_.plan.run(sample, rows_.plan().keys[row], lane.workspace, sink);
  };
  for (std::int64_t row = first; row < first + count; ++row) rows_.fill(row, lane.sample, write);
}

bool BatchBuilder::try_read_rows(Lane& lane, std::int64_t first, std::int64_t count) {
  try {
    lane.addresses.clear();
    for (std::size_t field = 0; field < blueprint_.plan.schema().size(); ++field) {
      lane.addresses.push_back(columns_[field].address(first));
    }
    return blueprint_.reading.source.read_rows(
        std::span(rows_.plan().indices).subspan(first, count), lane.addresses);
  } catch (...) {
    return false;  // Reading one by one finds the sample that is to blame.
  }
}

std::int64_t BatchBuilder::seal() {
  rows_.check();
  check_image_sizes();
  std::memcpy(columns_.back().address(0), rows_.plan().valid.data(), rows_.plan().valid.size());
  for (std::size_t position = 0; position < columns_.size(); ++position) {
    const BatchLayout::Entry& entry = blueprint_.layout.entries[position];
    Column& column = columns_[position];
    for (std::int64_t row = 0; entry.lengths_of && row < std::ssize(rows_.plan().indices); ++row) {
      std::memcpy(column.address(row), columns_[*entry.lengths_of].shape_of(row).data(),
                  sizeof(std::int64_t));
    }
    if (entry.output.is_string()) {
      strings_[position] = column.take_strings();
    } else {
      cargo_.push_back(column.take_cargo());
    }
  }
  return 0;
}

void BatchBuilder::check_image_sizes() const {
  for (const Column& column : columns_) {
    const std::optional<std::int64_t> odd = column.odd_image();
    if (!odd) continue;
    const auto size_text = [&](std::int64_t row) {
      return concat(column.shape_of(row)[2], "x", column.shape_of(row)[1]);
    };
    throw rows_.error_at(
        *odd, concat("its image comes out at ", size_text(*odd), ", and the batch's first at ",
                     size_text(0),
                     ". Add an op that gives one size, such as Resize((height, width)), "
                     "CenterCrop or RandomResizedCrop"));
  }
}

Batch BatchBuilder::ship(Shipment& shipment) {
  std::vector<std::vector<Tensor>> tensors = blueprint_.destination.ship(cargo_, shipment);
  const std::int64_t rows = std::ssize(rows_.plan().indices);
  std::vector<Batch> parts;
  for (std::size_t part = 0; part < tensors.size(); ++part) {
    const std::shared_ptr<detail::BatchData> data =
        describe_rows(part_rows(rows, part, tensors.size()));
    auto tensor = tensors[part].begin();
    for (std::size_t position = 0; position < columns_.size(); ++position) {
      if (!is_string(data->fields->kinds[position]))
        data->columns[position].tensor = std::move(*tensor++);
    }
    parts.emplace_back(data);
  }
  if (parts.size() == 1) return parts.front();
  const std::shared_ptr<detail::BatchData> whole = describe_rows({0, rows});
  whole->parts = std::move(parts);
  return Batch(whole);
}

/// All but the tensors.
std::shared_ptr<detail::BatchData> BatchBuilder::describe_rows(RowRange rows) const {
  auto data = std::make_shared<detail::BatchData>();
  data->fields = blueprint_.layout.fields;
  data->indices = slice(rows_.plan().indices, rows);
  data->valid = slice(rows_.plan().valid, rows);
  data->columns.resize(columns_.size());
  for (std::size_t position = 0; position < columns_.size(); ++position) {
    if (!strings_[position].empty())
      data->columns[position].strings = slice(strings_[position], rows);
  }
  return data;
}

void BatchBuilder::clear() {
  for (Column& column : columns_) column.clear();
  for (std::vector<std::string>& strings : strings_) strings.clear();
  cargo_.clear();
  rows_.clear();
}

}  // namespace feedline
