// The two settings that a loader adjusts as it runs, unless the user has fixed them. Neither
// changes a batch. They are told the time, and have no threads.
#pragma once

#include "core/clock.h"

namespace feedline {

/// Uses as few workers as keep up. More would finish each batch sooner, only to sleep, and would
/// take cores from the trainer meanwhile.
class ThreadTuner {
 public:
  explicit ThreadTuner(int most) : most_(most) {}

  /// How many workers the batch that starts now should get. `work` is what one would need for it,
  /// or zero if that is not known. `is_ahead` says that all earlier batches are ready, and waiting.
  int choose(Clock::time_point now, Clock::duration work, bool is_ahead);

 private:
  int most_;
  Clock::time_point last_start_ = {};
  Clock::duration interval_ = std::chrono::hours(1);
};

/// Deepens the ring when batches come fast enough on the whole, but unevenly: that is, when a full
/// ring runs dry and then fills again while the consumer keeps taking. A loader that is simply too
/// slow fills it only in pauses, and no depth would help that.
class DepthTuner {
 public:
  /// For each batch taken, after waiting `waited` for it. Returns how many slots to add.
  int observe(Clock::time_point now, Clock::duration waited, bool ring_was_full);
  /// For when the ring is emptied on purpose.
  void restart() { *this = {}; }

 private:
  Clock::time_point last_take_ = {};
  double step_ = 0;  // The consumer's mean time away, in seconds.
  bool has_been_full_ = false;
  double shortfall_ = 0;  // The waits since the ring was last full.
};

}  // namespace feedline
