#pragma once

#include <cstdint>
#include <functional>

#include "core/clock.h"
#include "runtime/stats/diagnosis.h"

namespace feedline {

/// Keeps the consumer's side of the statistics, and the last few seconds' vitals. It is told the
/// time, and is for one thread at a time.
class Monitor {
 public:
  /// `measure` gives the loader's vitals so far. It is called every few seconds.
  explicit Monitor(std::function<Vitals()> measure) : measure_(std::move(measure)) {}

  /// Waiting for the first batch does not count.
  void count_wait(Clock::time_point start, Clock::time_point end);
  /// `occupancy` is the share of the ring that was ready. Returns true, once in its life, when the
  /// consumer has been starved for a good while.
  bool count_delivery(Clock::time_point now, std::int64_t samples, double occupancy);

  /// Fills in the counts, the waits and the occupancy.
  void report(LoaderStats& stats) const;
  Vitals recent() const { return batches_ > 0 ? vitals() - older_ : Vitals(); }

 private:
  Vitals vitals() const;

  std::function<Vitals()> measure_;
  std::int64_t samples_ = 0;
  std::int64_t batches_ = 0;
  double occupancies_ = 0;
  Clock::duration waited_ = {};
  Clock::time_point first_delivery_;
  Clock::time_point last_activity_;

  // "Recent" runs from the older of these until now, and so spans between one window and two.
  Vitals older_;
  Vitals newer_;
  double starved_seconds_ = 0;
  int starved_windows_ = 0;
  bool has_warned_ = false;
};

}  // namespace feedline
