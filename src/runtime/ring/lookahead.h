#pragma once

#include <cstdint>
#include <deque>
#include <exception>
#include <memory>
#include <vector>

#include "feedline/detail/batch_plan.h"
#include "runtime/reading/row_reads.h"

namespace feedline {

struct PlannedBatch {
  BatchPlan plan;
  /// Empty, or for each row the read that is under way; null for a row that is cached.
  std::vector<ReadStage::Ticket> reads = {};
};

/// A stream of plans whose reads begin early, while the storage is slow. For the feeder alone.
class Lookahead {
 public:
  explicit Lookahead(const Supply& supply) : supply_(supply) {}

  /// Cancels every read, and goes on with `plans`.
  void restart(std::shared_ptr<detail::PlanStream> plans);

  bool has_next() noexcept;
  /// Throws what the stream threw in this plan's place, however far ahead that was.
  PlannedBatch take();
  void skip() noexcept;

  /// Begins one more batch's reads if fewer than `samples` are ahead, and says whether it did.
  bool extend(std::int64_t samples);

 private:
  bool stream_has_next() noexcept;
  PlannedBatch plan_next(ReadStage::Need need);

  const Supply& supply_;
  std::shared_ptr<detail::PlanStream> plans_;
  std::deque<PlannedBatch> ahead_;
  std::int64_t samples_ahead_ = 0;
  std::exception_ptr failure_;  // It follows ahead_. The stream rests until it has been taken.
};

}  // namespace feedline
