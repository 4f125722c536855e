#include "runtime/stats/monitor.h"

#include <algorithm>
#include <utility>

namespace feedline {
namespace {

constexpr double kWindowSeconds = 3;
constexpr double kStarvedShare = 0.25;
// One long stall is no reason to warn, so it takes several windows too.
constexpr double kStarvedSeconds = 15;
constexpr int kStarvedWindows = 3;

}  // namespace

void Monitor::count_wait(Clock::time_point start, Clock::time_point end) {
  if (batches_ == 0) return;
  waited_ += end - start;
  last_activity_ = end;
}

bool Monitor::count_delivery(Clock::time_point now, std::int64_t samples, double occupancy) {
  last_activity_ = now;
  samples_ += samples;
  occupancies_ += occupancy;
  if (batches_++ == 0) {
    first_delivery_ = now;
    older_ = newer_ = vitals();
  }
  if (seconds(now - first_delivery_) - newer_.elapsed < kWindowSeconds) return false;

  older_ = std::exchange(newer_, vitals());
  const Vitals window = newer_ - older_;
  // A host that runs ahead of its own GPU waits too, and is not starved.
  const bool is_starved =
      window.consumer_waiting - window.waiting_for_trainer > kStarvedShare * window.elapsed;
  starved_seconds_ = is_starved ? starved_seconds_ + window.elapsed : 0;
  starved_windows_ = is_starved ? starved_windows_ + 1 : 0;
  return starved_seconds_ >= kStarvedSeconds && starved_windows_ >= kStarvedWindows &&
         !std::exchange(has_warned_, true);
}

Vitals Monitor::vitals() const {
  Vitals vitals = measure_();
  vitals.elapsed = seconds(last_activity_ - first_delivery_);
  vitals.consumer_waiting = seconds(waited_);
  return vitals;
}

void Monitor::report(LoaderStats& stats) const {
  stats.samples = samples_;
  stats.batches = batches_;
  stats.wait_seconds = seconds(waited_);
  const double elapsed = seconds(last_activity_ - first_delivery_);
  stats.wait_share = elapsed > 0 ? std::min(1.0, stats.wait_seconds / elapsed) : 0;
  stats.ring_occupancy = batches_ > 0 ? occupancies_ / static_cast<double>(batches_) : 0;
}

}  // namespace feedline
