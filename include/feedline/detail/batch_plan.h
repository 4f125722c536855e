#pragma once

#include "feedline/sampler.h"

namespace feedline::detail {

/// A sequence of batch plans. The runtime reads it ahead, from one thread of its own, and
/// knows nothing of epochs, ranks or shuffling. An exception takes the place of one batch.
class PlanStream {
 public:
  PlanStream() = default;
  PlanStream(const PlanStream&) = delete;
  PlanStream& operator=(const PlanStream&) = delete;
  virtual ~PlanStream() = default;

  /// Whether next() may be called now.
  virtual bool has_next() { return true; }
  /// Overwrites `plan` with the next one, which has at least one row.
  virtual void next(BatchPlan& plan) = 0;
};

}  // namespace feedline::detail
