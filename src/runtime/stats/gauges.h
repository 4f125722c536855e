#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>

#include "core/meter.h"
#include "core/warning_queue.h"
#include "feedline/detail/mutex.h"
#include "runtime/stats/timeline.h"

namespace feedline {

class TimeSum {
 public:
  void operator+=(Clock::duration time) {
    ticks_.fetch_add(time.count(), std::memory_order_relaxed);
  }
  Clock::duration total() const { return Clock::duration(ticks_.load(std::memory_order_relaxed)); }
  double seconds() const { return feedline::seconds(total()); }

 private:
  std::atomic<Clock::rep> ticks_ = 0;
};

/// What a loader's threads report as they go. Thread-safe.
class Gauges {
 public:
  void enter(TimeTotals metered) noexcept {
    const MutexLock lock(mutex_);
    totals_.merge(metered);  // This moves the new keys over, and leaves the others.
    for (const auto& [key, time] : metered) totals_[key] += time;
  }
  TimeTotals totals() const {
    const MutexLock lock(mutex_);
    return totals_;
  }

  /// What one worker needs for a row; zero until one is done.
  Clock::duration work_per_row() const {
    const std::int64_t done = rows;
    return done > 0 ? std::max(busy.total() - blocked.total(), Clock::duration(done)) / done
                    : Clock::duration();
  }

  // The workers'.
  std::atomic<std::int64_t> rows = 0;
  TimeSum busy;
  TimeSum on_cpu;
  TimeSum blocked;         ///< In reads of their own. A part of `busy`.
  TimeSum without_reads;   ///< Idle while rows waited for reading threads.
  TimeSum waiting_for_op;  ///< For one that is not thread-safe. A part of `busy`.
  // The feeder's.
  TimeSum in_python;
  TimeSum waiting_for_copies;
  TimeSum waiting_for_trainer;  ///< For its GPU to be done with the buffers that copies overwrite.
  std::atomic<int> active_threads = 0;
  std::atomic<int> depth = 0;

  // Shared with reading threads, which may outlive the loader.
  const std::shared_ptr<Timeline> timeline = std::make_shared<Timeline>();
  const std::shared_ptr<WarningQueue> warnings = std::make_shared<WarningQueue>();

 private:
  mutable Mutex mutex_;
  TimeTotals totals_ GUARDED_BY(mutex_);
};

}  // namespace feedline
