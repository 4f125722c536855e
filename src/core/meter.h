// Where a worker's time goes. Only a few samples are metered, so that it costs next to nothing.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <utility>

#include "core/clock.h"

namespace feedline {

class Op;

enum class Activity : std::uint8_t { kRead, kDecode, kOp, kWrite };

struct TimeKey {
  Activity activity = Activity::kWrite;
  const Op* op = nullptr;

  bool operator<(const TimeKey& other) const {
    return activity != other.activity ? activity < other.activity : std::less()(op, other.op);
  }
};
using TimeTotals = std::map<TimeKey, Clock::duration>;

/// While it lives, this thread's time is added to the totals: to the key of the innermost
/// ScopedTimer, or else to kWrite.
class Meter {
 public:
  explicit Meter(TimeTotals& totals);
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  ~Meter();

  /// Returns this thread's meter, or null.
  static Meter* running() { return running_; }
  TimeKey key() const { return key_; }
  /// Returns the key that the time went to until now.
  TimeKey switch_to(TimeKey next) noexcept;

 private:
  friend class Unmetered;
  static inline thread_local Meter* running_ = nullptr;

  TimeTotals& totals_;
  TimeKey key_;
  Clock::time_point since_ = Clock::now();
};

/// Hides the running meter from ops that may not live as long as its totals.
class Unmetered {
 public:
  Unmetered() = default;
  Unmetered(const Unmetered&) = delete;
  Unmetered& operator=(const Unmetered&) = delete;
  ~Unmetered() { Meter::running_ = hidden_; }

 private:
  Meter* hidden_ = std::exchange(Meter::running_, nullptr);
};

/// While it lives, this thread's time goes to one key. Without a Meter it does nothing.
class ScopedTimer {
 public:
  explicit ScopedTimer(Activity activity, const Op* op = nullptr)
      : ScopedTimer(TimeKey{activity, op}) {}
  explicit ScopedTimer(TimeKey key) : meter_(Meter::running()) {
    if (meter_ != nullptr) outer_ = meter_->switch_to(key);
  }
  ScopedTimer(const ScopedTimer&) = delete;
  ScopedTimer& operator=(const ScopedTimer&) = delete;
  ~ScopedTimer() {
    if (meter_ != nullptr) meter_->switch_to(outer_);
  }

 private:
  Meter* meter_;
  TimeKey outer_;
};

}  // namespace feedline
