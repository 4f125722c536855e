#include "sampling/progress.h"

namespace feedline {

Position Progress::upcoming() const {
  if (begun_ && !was_look()) return {pin_.value_or(at_.epoch + 1), 0};
  const Position from = begun_ ? start_ : at_;
  if (pin_) return pin_ == from.epoch ? from : Position{*pin_, 0};
  return order_.next_batch(from);
}

void Progress::begin_pass() {
  const Position start = upcoming();
  may_be_look_ = order_.ranks().world_size > 1 && !(was_look() && start == start_);
  at_ = start_ = start;
  batches_ = 0;
  begun_ = true;
  pin_.reset();
  pin_is_latest_ = false;
}

void Progress::pin(std::int64_t epoch) {
  check_epoch(epoch);
  pin_ = epoch;
  pin_is_latest_ = true;
}

void Progress::restore(Position position) {
  // A pin of the restored epoch means the same before the restore as after it.
  if (pin_ != position.epoch) pin_.reset();
  pin_is_latest_ = false;
  at_ = position;
  begun_ = false;
}

}  // namespace feedline
