// Builds a batch from a plan of its rows. It knows no kind of field: it sees columns of bytes, a
// Pipeline that fills one row of them, and the pieces of work that each column leaves at the end.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "feedline/detail/mutex.h"
#include "feedline/sampler.h"
#include "runtime/building/partner_plan.h"

namespace feedline {

struct PlannedBatch {
  BatchPlan plan;
  PartnerPlan partners = {};
  BatchReads reads = {};

  /// Of all the samples to read.
  std::span<const std::int64_t> indices() const {
    return partners.indices().empty() ? plan.indices : partners.indices();
  }
};

/// What one worker keeps from row to row.
struct WorkerState {
  explicit WorkerState(const Pipeline& pipeline)
      : sample(pipeline.schema()), partners(pipeline.schema()) {}

  /// Whether to time the run that starts now. The first runs are timed, and then 100 a second.
  bool is_due_for_metering();

  Sample sample;
  Workspace workspace;
  Partners partners;
  /// The row's sample, and then its partners.
  struct Taken {
    std::int64_t index;
    Sample* sample;
    SampleCache::Entry kept;
    bool is_hit;
  };
  std::vector<Taken> taken;
  std::vector<std::byte*> addresses;
  int metered_runs = 0;
  Clock::time_point last_metered;
};

/// Makes one batch after another: begin(), fill() for every row, seal(), complete() for every
/// piece, deliver(), clear(). Only fill() and complete() may be called from several threads at
/// once.
class BatchBuilder {
 public:
  /// Has a row filled again, once its read is over.
  using Resume = std::function<void(std::int64_t row)>;

  BatchBuilder(Resources& resources, Resume resume);

  /// Takes the buffers for a batch. Returns its number of rows.
  std::int64_t begin(PlannedBatch batch);
  /// A row's failure is kept for seal(). Returns how many of the rows wait for their reads: each of
  /// those is resumed later, to be filled again.
  std::int64_t fill(WorkerState& worker, std::int64_t first, std::int64_t count) noexcept;
  /// Throws the first row's error, if any failed. Returns how many pieces of work are left.
  std::int64_t seal();
  void complete(std::int64_t first, std::int64_t count) noexcept;
  Batch deliver(PendingCopies& copies);
  /// Lets all buffers go. It may come at any step.
  void clear();

  /// It is stopped once this batch is no longer wanted.
  const std::stop_token& stop() const { return reads_.stop(); }
  /// Returns a DataError for each valid row that got a stand-in, in the order of the rows.
  std::vector<std::exception_ptr> replaced() const;

 private:
  struct Failures {
    std::int64_t count = 0;
    std::int64_t first_row = 0;
    std::exception_ptr first;
  };

  bool try_bulk_read(WorkerState& worker, std::int64_t first, std::int64_t count) noexcept;
  /// These two return false if the row waits for its read.
  bool fill_row(std::int64_t row, WorkerState& worker) noexcept;
  bool write_own_sample(std::int64_t row, WorkerState& worker);
  bool take(std::int64_t read, std::int64_t index, Sample& spare, WorkerState& worker);
  /// Reads a sample and its partners on this thread, and draws again for each bad partner.
  void write_afresh(std::int64_t row, std::int64_t index, WorkerState& worker);
  void write_row(std::int64_t row, WorkerState& worker, Sample& sample, DecodedImages decoded = {});

  void handle_failure(std::int64_t row, std::exception_ptr thrown, WorkerState& worker) noexcept;
  bool try_stand_ins(std::int64_t row, WorkerState& worker);
  void throw_first_failure() const;
  DataError error_at(std::int64_t row, const std::string& cause) const;

  /// Returns a part of the batch, without its tensors.
  std::shared_ptr<detail::BatchData> describe_rows(RowRange rows) const;

  Resources& resources_;
  const Resume resume_;  // It takes the number of a read, which may be a partner's.
  BatchReads reads_;
  Columns columns_;
  std::vector<std::int64_t> pieces_;  // How many each column left to complete().

  // These two do not change while rows are filled.
  BatchPlan plan_;
  PartnerPlan partners_;
  // These are as planned, but a row that got a stand-in has that one's index, and is not valid.
  std::vector<std::int64_t> indices_;
  std::vector<std::uint8_t> valid_;

  mutable Mutex mutex_;
  Failures failed_ GUARDED_BY(mutex_);
  std::map<std::int64_t, std::exception_ptr> replaced_ GUARDED_BY(mutex_);  // By row.
};

}  // namespace feedline
