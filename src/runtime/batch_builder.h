#pragma once

#include <cstdint>
#include <deque>
#include <exception>
#include <mutex>
#include <string>
#include <vector>

#include "feedline/detail/batch_plan.h"
#include "feedline/source.h"
#include "runtime/batch_layout.h"
#include "runtime/column.h"

namespace feedline {

/// What all of a loader's batches are made from. Each part outlives the pipeline.
struct Blueprint {
  const Source& source;
  const Plan& plan;
  const BatchLayout& layout;
  Destination& destination;
};

/// What one worker keeps from row to row.
struct Lane {
  explicit Lane(const Plan& plan) : sample(plan.schema()) {}

  Sample sample;
  Workspace workspace;
  std::vector<std::byte*> addresses;
};

/// Makes one batch after another: begin(), fill() for every row, seal(), ship(), clear().
/// Only fill() may be called from several threads at once.
class BatchBuilder {
 public:
  explicit BatchBuilder(const Blueprint& blueprint);

  /// Takes the next plan and the buffers for it. Returns its number of rows.
  std::int64_t begin(detail::PlanStream& plans);
  /// A row's failure is kept for seal().
  void fill(Lane& lane, std::int64_t first, std::int64_t count) noexcept;
  /// Throws the first row's error, if any failed.
  void seal();
  Batch ship(Shipment& shipment);
  /// Lets all buffers go. It may come at any step.
  void clear();

 private:
  bool try_read_rows(Lane& lane, std::int64_t first, std::int64_t count);
  void fill_row(Lane& lane, std::int64_t row);
  [[noreturn]] void throw_row_error() const;
  void check_image_sizes() const;
  std::string name_of(std::int64_t row) const;
  std::shared_ptr<detail::BatchData> describe_rows(RowRange rows) const;

  Blueprint blueprint_;
  detail::BatchPlan plan_;
  std::deque<Column> columns_;
  std::vector<Cargo> cargo_;
  std::vector<std::vector<std::string>> strings_;  // One for each column.

  std::mutex failure_mutex_;
  std::int64_t failures_ = 0;
  std::int64_t first_failed_row_ = 0;
  std::exception_ptr first_failure_;
};

}  // namespace feedline
