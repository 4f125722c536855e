#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "feedline/detail/hooks.h"
#include "runtime/reading/read_stage.h"
#include "runtime/reading/sample_cache.h"
#include "runtime/stats/gauges.h"

namespace feedline {

/// Where a loader's samples come from. Each part outlives the pipeline.
struct Supply {
  const Source& source;
  detail::ReadGuard guard;  ///< May be empty.
  ReadStage& stage;
  SampleCache* cache;  ///< May be null.
  Gauges& gauges;

  bool is_cached(std::int64_t index) const { return cache != nullptr && cache->contains(index); }
  /// A guarded source is read on the feeder while that is quick, and so never far ahead.
  bool reads_ahead() const { return !guard && stage.is_slow(); }
};

/// Fills `sample`, and fetches what the source only located, however long that takes.
void read_sample(const Source& source, std::int64_t index, Sample& sample);

/// Reads the samples of a survey, which lie evenly over the source. `source` must outlive it.
std::function<bool(std::int64_t, Sample&)> surveyed_samples(const Source& source);

/// Gets one batch's samples in the quickest way that blocks no worker: on the worker itself, from
/// the read stage, or under the source's guard in one turn. Workers may take different rows at
/// once.
class RowReads {
 public:
  /// Both must outlive it.
  RowReads(const Supply& supply, const Schema& schema) : supply_(supply), schema_(schema) {}

  /// `begun` is empty, or has for each row the read that is under way, or null.
  void begin(std::span<const std::int64_t> indices, std::vector<ReadStage::Ticket> begun);

  /// Tries Source::read_rows, unless that would block or bypass the cache.
  bool try_bulk(std::span<const std::int64_t> indices, std::span<std::byte* const> columns);

  /// The row's sample, which may be `spare`. Or null: `resume` is then called, perhaps at once and
  /// on another thread, when the row should be taken again, and must live until then. Throws what
  /// reading threw.
  Sample* take(std::int64_t row, std::int64_t index, Sample& spare,
               const std::function<void(std::int64_t)>& resume);
  /// Frees what the row's read holds.
  void release(std::int64_t row) { tickets_[row].reset(); }

  /// Stopped once this batch is no longer wanted.
  const std::stop_token& stop() const { return era_; }

  void clear();

 private:
  struct EarlyRead {
    Sample sample;
    std::exception_ptr error = {};
  };

  void read_early(std::span<const std::int64_t> indices);
  Sample* try_at_once(std::int64_t row, std::int64_t index, Sample& spare);

  const Supply& supply_;
  const Schema& schema_;
  std::vector<ReadStage::Ticket> tickets_;
  std::stop_token era_;
  bool began_ahead_ = false;
  std::vector<std::optional<EarlyRead>> early_;  // Of the first rows, unless they are cached.
  int pause_ = 0;  // Batches to go without early reads, after they proved slow.
  int next_pause_ = 0;
};

}  // namespace feedline
