#include "runtime/ring/lookahead.h"

#include <utility>

namespace feedline {

void Lookahead::restart(std::optional<detail::StepStream> stream) {
  reader_.cancel();
  pushed_.clear();
  ahead_.clear();
  samples_ahead_ = 0;
  failure_ = nullptr;
  stream_ = std::move(stream);
}

Lookahead::Upcoming Lookahead::take() {
  if (ahead_.empty() && !failure_) plan_next(Need::kNow);
  if (ahead_.empty()) std::rethrow_exception(std::exchange(failure_, nullptr));
  Upcoming next = std::move(ahead_.front());
  ahead_.pop_front();
  samples_ahead_ -= std::ssize(next.batch.indices());
  return next;
}

bool Lookahead::extend(std::int64_t samples) {
  if (samples_ahead_ >= samples || !reader_.reads_ahead() || !has_step()) return false;
  plan_next(Need::kLater);
  return true;
}

void Lookahead::plan_next(Need need) try {
  detail::Step step = stream_ ? stream_->next_in_any_epoch() : std::move(pushed_.front());
  if (!stream_) pushed_.pop_front();
  PlannedBatch batch = {std::move(step.plan)};
  batch.partners = PartnerPlan(resources_, batch.plan, step.after.epoch);
  batch.reads = reader_.begin(batch.indices(), need);
  samples_ahead_ += std::ssize(batch.indices());
  reads_per_row_ =
      static_cast<double>(batch.indices().size()) / static_cast<double>(batch.plan.indices.size());
  ahead_.push_back({std::move(batch), std::move(step.after)});
} catch (...) {
  failure_ = std::current_exception();
  stream_.reset();
  pushed_.clear();
}

}  // namespace feedline
