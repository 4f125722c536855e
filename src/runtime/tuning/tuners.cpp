#include "runtime/tuning/tuners.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace feedline {

int ThreadTuner::choose(Clock::time_point now, Clock::duration work, bool is_ahead) {
  constexpr double kHeadroom = 1.5;
  // It follows a quicker consumer at once, and a slower one by degrees: a pause says little.
  const Clock::duration since = now - std::exchange(last_start_, now);
  interval_ = std::min(since, interval_ + interval_ / 2 + std::chrono::microseconds(100));
  if (!is_ahead || work == Clock::duration()) return most_;
  const double needed = std::ceil(kHeadroom * seconds(work) / seconds(interval_));
  return static_cast<int>(std::clamp<double>(needed, 1, most_));
}

int DepthTuner::observe(Clock::time_point now, Clock::duration waited, bool ring_was_full) {
  constexpr double kMostAtOnce = 8;
  const bool is_first = last_take_ == Clock::time_point();
  const double away = seconds(now - std::exchange(last_take_, now) - waited);
  if (is_first) return 0;
  if (away > std::max(0.25, 10 * step_) && step_ > 0) {
    step_ *= 2;  // In case this is its pace from now on.
    shortfall_ = 0;
  } else {
    step_ += (away - step_) * (step_ > 0 ? 0.1 : 1);
  }
  if (has_been_full_) shortfall_ += seconds(waited);
  if (!ring_was_full || waited > Clock::duration()) return 0;
  has_been_full_ = true;
  if (shortfall_ == 0) return 0;
  const double steps_lost = std::exchange(shortfall_, 0) / std::max(step_, 1e-6);
  return static_cast<int>(std::min(std::ceil(steps_lost), kMostAtOnce));
}

}  // namespace feedline
