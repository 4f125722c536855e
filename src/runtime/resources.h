#pragma once

#include <memory>
#include <string>
#include <vector>

#include "feedline/detail/hooks.h"
#include "io/disk_index.h"
#include "runtime/building/batch_builder.h"
#include "runtime/tuning/settings.h"

namespace feedline {

/// All that a loader makes its batches with. It outlives the ring, and each part is thread-safe.
struct Resources {
  /// The buffers are sized for batches of `rows`. Throws ConfigError or DeviceError.
  Resources(AnySource given, const std::vector<AnyOp>& ops, const LoaderOptions& options,
            std::int64_t rows, detail::Hooks hooks, ErrorPolicy error_policy);
  Resources(const Resources&) = delete;
  Resources& operator=(const Resources&) = delete;
  ~Resources();

  std::string explain() const;
  /// Frees the buffers and the caches, and ends the trace. The ring must have stopped.
  void close();

  AnySource source;
  Settings settings;
  Destination destination;
  std::unique_ptr<DiskIndex> index;  ///< Null without seek_index.
  Plan plan;
  BatchLayout layout;
  Gauges gauges;
  ReadStage read_stage;
  std::unique_ptr<SampleCache> cache;  ///< Null without a budget.
  Supply supply;
  ErrorPolicy policy;
  Blueprint blueprint = {supply, policy, plan, layout, destination};
};

}  // namespace feedline
