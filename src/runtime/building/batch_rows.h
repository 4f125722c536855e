#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "runtime/building/lane.h"
#include "runtime/reading/row_reads.h"
#include "runtime/ring/lookahead.h"

namespace feedline {

/// What becomes of a bad sample.
struct ErrorPolicy {
  /// As Sampler::stand_in. If it is empty, a bad sample fails its batch.
  std::function<std::optional<std::int64_t>(const BatchPlan& plan, std::int64_t row, int attempt)>
      stand_ins;
  std::string advice;  ///< Ends the message if it fails its batch.
};

/// The rows of one batch after another: which sample each holds, and what went wrong with it.
/// Only fill() may be called from several threads at once.
class BatchRows {
 public:
  /// Makes a row from a sample. After an exception it may be called again for the same row.
  using Write = std::function<void(Sample& sample, DecodedImages decoded, std::int64_t row)>;

  /// Has a row filled again, once its read is over.
  using Resume = std::function<void(std::int64_t row)>;

  /// All three references must outlive it.
  BatchRows(const Supply& supply, const ErrorPolicy& policy, const Schema& schema, Resume resume)
      : supply_(supply), policy_(policy), resume_(std::move(resume)), reads_(supply, schema) {}

  /// Returns the number of rows.
  std::int64_t begin(PlannedBatch batch);
  const BatchPlan& plan() const { return plan_; }
  /// As planned, but a row that got a stand-in has that one's index, and is not valid.
  const std::vector<std::int64_t>& indices() const { return indices_; }
  const std::vector<std::uint8_t>& valid() const { return valid_; }

  /// Stopped once this batch is no longer wanted.
  const std::stop_token& stop() const { return reads_.stop(); }

  /// Reads the row's sample, and writes it or a stand-in. False if the row waits for its read.
  bool fill(std::int64_t row, Lane& lane, const Write& write) noexcept;
  /// Fills rows through Source::read_rows, if it can. Throws what that throws.
  bool try_bulk(std::int64_t first, std::int64_t count, std::span<std::byte* const> columns) {
    return reads_.try_bulk(std::span(plan_.indices).subspan(first, count), columns);
  }
  /// Throws the error of the first row that could not be filled.
  void check() const;
  /// A DataError for each valid row that got a stand-in, in their order.
  std::vector<std::exception_ptr> replaced() const;
  DataError error_at(std::int64_t row, const std::string& cause) const;

  /// It may come at any step.
  void clear();

 private:
  /// Only the first is kept: when memory has run out, there is room for few exceptions.
  struct Failures {
    std::int64_t count = 0;
    std::int64_t first_row = 0;
    std::exception_ptr first;
  };

  bool write_own_sample(std::int64_t row, Lane& lane, const Write& write);
  void handle_failure(std::int64_t row, const std::exception_ptr& thrown, Lane& lane,
                      const Write& write) noexcept;
  bool try_stand_ins(std::int64_t row, Sample& spare, const Write& write);
  /// `thrown` nested in a DataError that names the row's sample.
  std::exception_ptr blame(std::int64_t row, const std::exception_ptr& thrown,
                           const std::string& remark, const std::string& advice) const;

  const Supply& supply_;
  const ErrorPolicy& policy_;
  Resume resume_;
  BatchPlan plan_;  // It does not change while rows are filled.
  std::vector<std::int64_t> indices_;
  std::vector<std::uint8_t> valid_;
  RowReads reads_;

  std::mutex mutex_;
  Failures failed_;
  std::map<std::int64_t, std::exception_ptr> replaced_;  // By row.
};

}  // namespace feedline
