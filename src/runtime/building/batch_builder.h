#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "runtime/building/batch_layout.h"
#include "runtime/building/batch_rows.h"
#include "runtime/building/column.h"
#include "runtime/building/completion.h"

namespace feedline {

/// What all of a loader's batches are made from. Each part outlives the pipeline.
struct Blueprint {
  const Supply& supply;
  const ErrorPolicy& policy;
  const Plan& plan;
  const BatchLayout& layout;
  Destination& destination;
};

/// Makes one batch after another: begin(), fill() for every row, seal(), complete() for
/// every piece, ship(), clear(). Only fill() and complete() may be called from several threads at
/// once.
class BatchBuilder {
 public:
  BatchBuilder(const Blueprint& blueprint, BatchRows::Resume resume);

  /// Takes the buffers for a batch. Returns its number of rows.
  std::int64_t begin(PlannedBatch batch);
  /// A row's failure is kept for seal(). Returns how many of the rows wait for their reads: each of
  /// those is resumed later, to be filled again.
  std::int64_t fill(Lane& lane, std::int64_t first, std::int64_t count) noexcept;
  /// Throws the first row's error, if any failed. Returns how many pieces of work are left.
  std::int64_t seal();
  void complete(std::int64_t first, std::int64_t count) noexcept;
  Batch ship(Shipment& shipment);
  /// Lets all buffers go. It may come at any step.
  void clear();

  const BatchRows& rows() const { return rows_; }

 private:
  bool try_read_rows(Lane& lane, std::int64_t first, std::int64_t count);
  void write_row(Lane& lane, Sample& sample, DecodedImages decoded, std::int64_t row);
  void check_picture_sizes() const;
  void write_counts();
  std::vector<Cargo> take_columns();
  std::shared_ptr<detail::BatchData> describe_rows(RowRange rows) const;

  Blueprint blueprint_;
  BatchRows rows_;
  std::deque<Column> columns_;
  Completion completion_;
  std::vector<std::vector<std::string>> strings_;  // One for each column.
};

}  // namespace feedline
