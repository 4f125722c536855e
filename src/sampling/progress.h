#pragma once

#include <cstdint>
#include <optional>

#include "sampling/order.h"

namespace feedline {

/// The rules for where each pass over a loader starts, and for what a saved state says.
/// Not thread-safe.
///
/// One rank among several often looks at a first batch alone. Such a look does not count as a pass,
/// or that rank would be an epoch ahead. A second look in a row does, so that a program that only
/// ever takes first batches gets new ones.
class Progress {
 public:
  /// `order` must outlive it.
  explicit Progress(const Order& order) : order_(order) {}

  /// Where the pass under way stands.
  Position current() const { return at_; }
  /// Where a new pass would start. It is finished if a restored, finished epoch is pinned.
  Position upcoming() const;
  /// What a saved state should hold.
  Position to_save() const { return pin_is_latest_ ? upcoming() : at_; }
  /// Whether a new pass would leave an unfinished one behind with no epoch pinned.
  bool skips_unpinned() const { return begun_ && !pin_ && !order_.finished(at_) && !was_look(); }

  void begin_pass();
  void deliver_batch() {
    at_ = order_.after(at_);
    pin_is_latest_ = false;
    ++batches_;
  }
  void pin(std::int64_t epoch);
  void restore(Position position);

 private:
  bool was_look() const { return begun_ && may_be_look_ && batches_ <= 1 && !order_.finished(at_); }

  const Order& order_;
  Position at_;
  // Of the latest pass.
  Position start_;
  std::int64_t batches_ = 0;
  bool may_be_look_ = false;

  bool begun_ = false;  // A pass has begun since the last restore.
  std::optional<std::int64_t> pin_;
  bool pin_is_latest_ = false;  // No batch was delivered since the pin.
};

}  // namespace feedline
