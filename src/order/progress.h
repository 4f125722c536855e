#pragma once

#include <cstdint>
#include <optional>

#include "order/order.h"

namespace feedline {

/// The rules for where each pass over a loader starts, and for what a saved state says.
/// Not thread-safe.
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
  bool skips_unpinned() const { return begun_ && !pin_ && !order_.finished(at_); }

  void begin_pass();
  void deliver_batch() {
    at_ = order_.after(at_);
    pin_is_latest_ = false;
  }
  void pin(std::int64_t epoch);
  void restore(Position position);

 private:
  const Order& order_;
  Position at_;
  bool begun_ = false;  // A pass has started from at_, so no other may continue from there.
  std::optional<std::int64_t> pin_;
  bool pin_is_latest_ = false;  // No batch was delivered since the pin.
};

}  // namespace feedline
