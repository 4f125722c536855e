#include "runtime/ring/lookahead.h"

#include <utility>

namespace feedline {

void Lookahead::restart(std::shared_ptr<detail::PlanStream> plans) {
  supply_.stage.cancel();
  ahead_.clear();
  samples_ahead_ = 0;
  failure_ = nullptr;
  plans_ = std::move(plans);
}

bool Lookahead::has_next() noexcept {
  return !ahead_.empty() || stream_has_next() || failure_;
}

PlannedBatch Lookahead::take() {
  if (ahead_.empty()) {
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    return plan_next(ReadStage::Need::kNow);
  }
  PlannedBatch batch = std::move(ahead_.front());
  ahead_.pop_front();
  samples_ahead_ -= std::ssize(batch.plan.indices);
  return batch;
}

void Lookahead::skip() noexcept {
  try {
    take();
  } catch (...) {
    return;  // The error that takes the batch's place matters more.
  }
}

bool Lookahead::extend(std::int64_t samples) {
  if (samples_ahead_ >= samples || !supply_.reads_ahead() || !stream_has_next()) return false;
  PlannedBatch& batch = ahead_.emplace_back();
  try {
    batch = plan_next(ReadStage::Need::kLater);
  } catch (...) {
    ahead_.pop_back();
    failure_ = std::current_exception();
    return false;
  }
  samples_ahead_ += std::ssize(batch.plan.indices);
  return true;
}

bool Lookahead::stream_has_next() noexcept {
  try {
    return plans_ && !failure_ && plans_->has_next();
  } catch (...) {
    failure_ = std::current_exception();
    return false;
  }
}

PlannedBatch Lookahead::plan_next(ReadStage::Need need) {
  PlannedBatch batch;
  plans_->next(batch.plan);
  if (!supply_.reads_ahead()) return batch;
  try {
    const std::stop_token era = supply_.stage.stop_token();
    batch.reads.resize(batch.plan.indices.size());
    for (std::size_t row = 0; row < batch.reads.size(); ++row) {
      const std::int64_t index = batch.plan.indices[row];
      if (!supply_.is_cached(index)) batch.reads[row] = supply_.stage.start(index, need, era);
    }
  } catch (const std::exception&) {
    return batch;  // Out of memory or threads. The other rows begin their reads when they are due.
  }
  return batch;
}

}  // namespace feedline
