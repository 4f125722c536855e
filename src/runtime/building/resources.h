#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "feedline/sampler.h"
#include "fields/batch_data.h"
#include "io/disk_index.h"
#include "pipeline/pipeline.h"
#include "runtime/reading/sample_reader.h"
#include "runtime/tuning/settings.h"

namespace feedline {

/// Where other samples come from, and what becomes of a bad one.
struct SamplePolicy {
  /// As Sampler::stand_in. Partners are drawn with it too.
  std::function<std::optional<std::int64_t>(const BatchPlan& plan, std::int64_t row, int attempt)>
      stand_ins;
  bool replaces = false;  ///< If not, a bad sample fails its batch.
  std::string advice;     ///< Ends the message if it fails its batch.
};

/// The columns that all of a loader's batches have.
struct BatchLayout {
  /// Gives each column a column_id in `destination`, and allocates the rings of those whose size is
  /// known, so that a lack of memory shows at once and the steady state allocates nothing.
  BatchLayout(const Pipeline& pipeline, Destination& destination, std::int64_t batch_size,
              int prefetch);

  std::vector<ColumnSpec> columns;
  std::shared_ptr<const detail::BatchFields> fields;
  std::size_t fixed_bytes = 0;  ///< What the columns of known size take on the host, for one batch.
};

/// All that a loader makes its batches with. It outlives the ring, and each part is thread-safe.
struct Resources {
  /// The buffers are sized for batches of `rows`. Throws ConfigError or DeviceError.
  Resources(AnySource given, const std::vector<AnyOp>& ops, const LoaderOptions& options,
            std::int64_t rows, detail::Allocator host_allocator, SamplePolicy sample_policy,
            int processes);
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
  Pipeline pipeline;
  BatchLayout layout;
  Gauges gauges;
  std::unique_ptr<SampleCache> cache;  ///< Null without a budget.
  SampleReader reader;
  SamplePolicy policy;
  int python_workers;  ///< The processes that run its Python code; 0 if this one does.
};

}  // namespace feedline
