#include "runtime/lookahead.h"

#include <utility>

namespace feedline {

void Lookahead::restart(std::shared_ptr<detail::PlanStream> plans) {
  supply_.stage.cancel();
  ahead_.clear();
  samples_ahead_ = 0;
  plans_ = std::move(plans);
}

PlannedBatch Lookahead::take() {
  if (ahead_.empty()) return plan_next(ReadStage::Need::kNow);
  PlannedBatch batch = std::move(ahead_.front());
  ahead_.pop_front();
  if (batch.plan.indices.empty()) throw std::bad_alloc();
  samples_ahead_ -= std::ssize(batch.plan.indices);
  return batch;
}

void Lookahead::skip() noexcept {
  try {
    take();
  } catch (const std::bad_alloc&) {
    return;  // The error that takes the batch's place matters more.
  }
}

bool Lookahead::extend(std::int64_t samples) {
  if (samples_ahead_ >= samples || !supply_.reads_ahead() || !plans_ || !plans_->has_next()) {
    return false;
  }
  PlannedBatch& batch = ahead_.emplace_back();
  try {
    batch = plan_next(ReadStage::Need::kLater);
  } catch (const std::bad_alloc&) {
    return false;  // Its place stays taken, and take() reports it, so that no batch is skipped.
  }
  samples_ahead_ += std::ssize(batch.plan.indices);
  return true;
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
