#pragma once

#include <cstdint>
#include <deque>
#include <exception>
#include <optional>
#include <vector>

#include "feedline/detail/schedule.h"
#include "runtime/building/batch_builder.h"

namespace feedline {

/// The batches to come, whose reads begin early while the storage is slow. For the feeder alone.
class Lookahead {
 public:
  struct Upcoming {
    PlannedBatch batch;
    detail::Position after;
  };

  explicit Lookahead(Resources& resources) : resources_(resources), reader_(resources.reader) {}

  /// Cancels every read, and goes on with `stream`, or else with the steps that are pushed.
  void restart(std::optional<detail::StepStream> stream);
  void push(detail::Step step) { pushed_.push_back(std::move(step)); }

  bool has_next() const { return !ahead_.empty() || failure_ || has_step(); }
  /// Throws what the sampler threw in this batch's place, however far ahead that was. Nothing
  /// follows until the next restart().
  Upcoming take();

  /// How many samples a row of the last batch took, with its partners.
  double reads_per_row() const { return reads_per_row_; }
  /// Begins one more batch's reads if fewer than `samples` are ahead, and says whether it did.
  bool extend(std::int64_t samples);

 private:
  bool has_step() const { return stream_ || !pushed_.empty(); }
  /// Moves the next step into ahead_, or what the sampler throws into failure_.
  void plan_next(Need need);

  const Resources& resources_;
  SampleReader& reader_;
  std::optional<detail::StepStream> stream_;
  std::deque<detail::Step> pushed_;
  std::deque<Upcoming> ahead_;
  std::int64_t samples_ahead_ = 0;
  double reads_per_row_ = 1;
  std::exception_ptr failure_;  // It follows ahead_.
};

}  // namespace feedline
