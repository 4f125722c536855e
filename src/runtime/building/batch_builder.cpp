#include "runtime/building/batch_builder.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/failures.h"
#include "core/text.h"

namespace feedline {
namespace {

class ColumnSink final : public RowSink {
 public:
  ColumnSink(std::deque<Column>& columns, std::int64_t row) : columns_(columns), row_(row) {}

  /// Has a fixed-size output written to `memory` instead of its column.
  void divert(std::size_t output, std::byte* memory) {
    diverted_ = output;
    diversion_ = memory;
  }

  std::byte* reserve(std::size_t output, const Shape& shape) override {
    return output == diverted_ ? diversion_ : columns_[output].reserve(row_, shape);
  }

  void defer(std::size_t output, int view, const Patch& patch) override {
    columns_[output].defer(row_, view, patch);
  }

 private:
  std::deque<Column>& columns_;
  std::int64_t row_;
  std::optional<std::size_t> diverted_;
  std::byte* diversion_ = nullptr;
};

template <typename T>
std::vector<T> slice(const std::vector<T>& items, RowRange rows) {
  return {items.begin() + rows.first, items.begin() + rows.first + rows.count};
}

}  // namespace

BatchBuilder::BatchBuilder(const Blueprint& blueprint, BatchRows::Resume resume)
    : blueprint_(blueprint),
      rows_(blueprint.supply, blueprint.policy, blueprint.plan.schema(), std::move(resume)),
      completion_(blueprint.plan, blueprint.layout, columns_),
      strings_(blueprint.layout.entries.size()) {
  for (const BatchLayout::Entry& entry : blueprint.layout.entries) {
    columns_.emplace_back(entry.output, blueprint.destination, entry.route);
  }
}

std::int64_t BatchBuilder::begin(PlannedBatch batch) {
  const std::int64_t rows = rows_.begin(std::move(batch));
  for (Column& column : columns_) column.begin(rows);
  return rows;
}

std::int64_t BatchBuilder::fill(Lane& lane, std::int64_t first, std::int64_t count) noexcept {
  lane.workspace.set_planned_size(rows_.plan().size);
  if (blueprint_.plan.copies_rows() && try_read_rows(lane, first, count)) return 0;
  const BatchRows::Write write = [&](Sample& sample, DecodedImages decoded, std::int64_t row) {
    write_row(lane, sample, decoded, row);
  };
  std::int64_t waiting = 0;
  for (std::int64_t row = first; row < first + count; ++row) {
    if (!rows_.fill(row, lane, write)) ++waiting;
  }
  return waiting;
}

void BatchBuilder::write_row(Lane& lane, Sample& sample, DecodedImages decoded, std::int64_t row) {
  for (Column& column : columns_) column.forget(row);
  ColumnSink sink(columns_, row);
  const std::optional<SoftLabels>& labels = blueprint_.layout.soft_labels;
  if (labels) {
    lane.hard_label.resize(labels->given_bytes());
    sink.divert(labels->position(), lane.hard_label.data());
  }
  blueprint_.plan.run(sample, rows_.plan().keys[row], lane.workspace, sink, decoded);
  if (labels) labels->soften(lane.hard_label.data(), columns_[labels->position()].address(row));
}

bool BatchBuilder::try_read_rows(Lane& lane, std::int64_t first, std::int64_t count) {
  try {
    lane.addresses.clear();
    for (std::size_t field = 0; field < blueprint_.plan.schema().size(); ++field) {
      lane.addresses.push_back(columns_[field].address(first));
    }
    return rows_.try_bulk(first, count, lane.addresses);
  } catch (...) {
    return false;  // Reading one by one finds the sample that is to blame.
  }
}

std::int64_t BatchBuilder::seal() {
  rows_.check();
  check_picture_sizes();
  write_counts();
  const BatchPlan& plan = rows_.plan();
  std::memcpy(columns_.back().address(0), rows_.valid().data(), rows_.valid().size());
  try {
    return completion_.prepare(std::ssize(plan.indices), plan.keys.front());
  } catch (...) {
    const std::exception_ptr thrown = std::current_exception();
    if (is_shortage(thrown)) throw;
    // No one sample is to blame for a mix, but the first keys it.
    const std::string cause = "its batch could not be completed: " + cause_of(thrown);
    std::rethrow_exception(with_advice(rows_.error_at(0, cause), "", thrown));
  }
}

void BatchBuilder::check_picture_sizes() const {
  for (std::size_t position = 0; position < columns_.size(); ++position) {
    const Column& column = columns_[position];
    const std::optional<std::int64_t> odd = column.odd_picture();
    if (!odd) continue;
    const auto size_text = [&](std::int64_t row) {
      const Size size = picture_size(column.shape_of(row));
      return concat(size.width, "x", size.height);
    };
    const bool is_mask = blueprint_.layout.fields->kinds[position] == Kind::kMask;
    throw rows_.error_at(
        *odd, concat("its ", is_mask ? "mask" : "image", " comes out at ", size_text(*odd),
                     ", and the batch's first at ", size_text(0),
                     ". Add an op that gives one size, such as Resize((height, width)), "
                     "CenterCrop or RandomResizedCrop"));
  }
}

void BatchBuilder::write_counts() {
  for (std::size_t position = 0; position < columns_.size(); ++position) {
    const std::optional<std::size_t> ragged = blueprint_.layout.entries[position].lengths_of;
    for (std::int64_t row = 0; ragged && row < std::ssize(rows_.plan().indices); ++row) {
      std::memcpy(columns_[position].address(row), columns_[*ragged].shape_of(row).data(),
                  sizeof(std::int64_t));
    }
  }
}

void BatchBuilder::complete(std::int64_t first, std::int64_t count) noexcept {
  const MixOp* mixer = blueprint_.plan.mixer();
  const Charge charge(mixer != nullptr ? Account{Activity::kOp, mixer} : Account{});
  for (std::int64_t piece = first; piece < first + count; ++piece) completion_.run(piece);
}

/// The strings stay behind, in strings_.
std::vector<Cargo> BatchBuilder::take_columns() {
  std::vector<Cargo> cargo;
  cargo.reserve(columns_.size());
  for (std::size_t position = 0; position < columns_.size(); ++position) {
    if (blueprint_.layout.entries[position].output.is_string()) {
      strings_[position] = columns_[position].take_strings();
    } else {
      cargo.push_back(columns_[position].take_cargo());
    }
  }
  return cargo;
}

Batch BatchBuilder::ship(Shipment& shipment) {
  std::vector<std::vector<Tensor>> tensors = blueprint_.destination.ship(take_columns(), shipment);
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
  data->indices = slice(rows_.indices(), rows);
  data->valid = slice(rows_.valid(), rows);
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
  rows_.clear();
}

}  // namespace feedline
