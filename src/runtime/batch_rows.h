#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "feedline/detail/batch_plan.h"
#include "feedline/detail/hooks.h"
#include "feedline/source.h"

namespace feedline {

/// What becomes of a bad sample.
struct ErrorPolicy {
  /// The indices to try in turn in its place, given its row's key, and then nothing. May be empty.
  std::function<std::optional<std::int64_t>(std::uint64_t key, int attempt)> stand_ins;
  std::string advice;  ///< Ends the message if it fails its batch.
};

/// How rows get their samples.
struct Reading {
  const Source& source;
  detail::ReadGuard guard;  ///< May be empty.
  ErrorPolicy policy;
};

/// Fills `sample`, and fetches what the source only located.
void read_sample(const Source& source, std::int64_t index, Sample& sample);

/// The rows of one batch after another: which sample each holds, and what went wrong with it.
/// Only fill() may be called from several threads at once.
class BatchRows {
 public:
  /// Makes a row from a sample. After an exception it may be called again for the same row.
  using Write = std::function<void(Sample& sample, std::int64_t row)>;

  /// Both must outlive it.
  BatchRows(const Reading& reading, const Schema& schema) : reading_(reading), schema_(schema) {}

  /// Takes the next plan, and returns its number of rows.
  std::int64_t begin(detail::PlanStream& plans);
  /// A row that got a stand-in has that one's index, and is not valid.
  const detail::BatchPlan& plan() const { return plan_; }

  /// Reads the row's sample, with the help of `spare`, and writes it or a stand-in.
  void fill(std::int64_t row, Sample& spare, const Write& write) noexcept;
  /// Throws the error of the first row that could not be filled.
  void check() const;
  /// A DataError for each valid row that got a stand-in, in their order.
  std::vector<std::exception_ptr> replaced() const;
  DataError error_at(std::int64_t row, const std::string& cause) const;

  /// It may come at any step.
  void clear();

 private:
  struct EarlyRead {
    Sample sample;
    std::exception_ptr error = {};
  };
  using ErrorsByRow = std::map<std::int64_t, std::exception_ptr>;

  void read_early();
  std::exception_ptr try_own_sample(std::int64_t row, Sample& spare, const Write& write);
  bool try_stand_ins(std::int64_t row, Sample& spare, const Write& write);
  /// `thrown` nested in a DataError that names the row's sample.
  std::exception_ptr blame(std::int64_t row, const std::exception_ptr& thrown,
                           const std::string& remark, const std::string& advice) const;

  const Reading& reading_;
  const Schema& schema_;
  detail::BatchPlan plan_;
  std::vector<EarlyRead> early_;  // Of the first rows.
  int pause_ = 0;                 // Batches to go without early reads, after they proved slow.
  int next_pause_ = 0;

  std::mutex mutex_;
  ErrorsByRow failed_;
  ErrorsByRow replaced_;
};

}  // namespace feedline
