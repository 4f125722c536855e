#pragma once

#include <cstddef>
#include <vector>

#include "core/meter.h"
#include "plan/plan.h"

namespace feedline {

/// What one worker keeps from row to row.
struct Lane {
  explicit Lane(const Plan& plan) : sample(plan.schema()) {}

  /// Whether to meter the run that starts now: the first ones all, and then a hundred a second.
  bool is_due_for_metering() {
    constexpr int kFirstRuns = 64;
    const Clock::time_point now = Clock::now();
    if (metered_runs >= kFirstRuns && now - last_metered < std::chrono::milliseconds(10))
      return false;
    metered_runs = std::min(metered_runs + 1, kFirstRuns);
    last_metered = now;
    return true;
  }

  Sample sample;
  Workspace workspace;
  std::vector<std::byte*> addresses;
  std::vector<std::byte> hard_label;  ///< As the plan wrote it, if it is to be mixed.
  int metered_runs = 0;
  Clock::time_point last_metered;
};

}  // namespace feedline
