#include "runtime/ring/lookahead.h"

#include <utility>

namespace feedline {

void Lookahead::restart(std::optional<detail::StepStream> stream) {
  supply_.stage.cancel();
  pushed_.clear();
  ahead_.clear();
  samples_ahead_ = 0;
  failure_ = nullptr;
  stream_ = std::move(stream);
}

Lookahead::Upcoming Lookahead::take() {
  if (ahead_.empty() && !failure_) plan_next(ReadStage::Need::kNow);
  if (ahead_.empty()) std::rethrow_exception(std::exchange(failure_, nullptr));
  Upcoming next = std::move(ahead_.front());
  ahead_.pop_front();
  samples_ahead_ -= std::ssize(next.batch.plan.indices);
  return next;
}

bool Lookahead::extend(std::int64_t samples) {
  if (samples_ahead_ >= samples || !supply_.reads_ahead() || !has_step()) return false;
  plan_next(ReadStage::Need::kLater);
  return true;
}

void Lookahead::plan_next(ReadStage::Need need) try {
  detail::Step step = stream_ ? stream_->next_in_any_epoch() : std::move(pushed_.front());
  if (!stream_) pushed_.pop_front();
  PlannedBatch batch = {std::move(step.plan)};
  if (supply_.reads_ahead()) {
    const std::stop_token era = supply_.stage.stop_token();
    batch.reads.resize(batch.plan.indices.size());
    for (std::size_t row = 0; row < batch.reads.size(); ++row) {
      const std::int64_t index = batch.plan.indices[row];
      if (!supply_.is_cached(index)) batch.reads[row] = supply_.stage.start(index, need, era);
    }
  }
  samples_ahead_ += std::ssize(batch.plan.indices);
  ahead_.push_back({std::move(batch), std::move(step.after)});
} catch (...) {
  failure_ = std::current_exception();
  stream_.reset();
  pushed_.clear();
}

}  // namespace feedline
