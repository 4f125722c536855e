#include "order/progress.h"

namespace feedline {

Position Progress::upcoming() const {
  if (pin_) return !begun_ && pin_ == at_.epoch ? at_ : Position{*pin_, 0};
  return begun_ ? Position{at_.epoch + 1, 0} : order_.next_batch(at_);
}

void Progress::begin_pass() {
  at_ = upcoming();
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
