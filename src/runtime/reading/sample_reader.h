// How a loader gets its samples. Every row is read by Source::try_read, and only the thread
// differs:
//
// - A worker tries first, without waiting, so that the bytes are in its core's cache.
// - If that would wait, the row goes to the ReadPool. Later rows then start there, far ahead of
//   their batches, until reads have been quick for a while.
// - Before either, the feeder reads the parts that take the GIL, in one turn for the whole batch.
//
// The one shortcut is Source::try_read_rows, for rows so small that a call for each would show.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "runtime/reading/read_pool.h"
#include "runtime/reading/sample_cache.h"

namespace feedline {

/// Clears and fills `sample`, and fetches what the source only located, however long that takes.
void read_sample(const Source& source, std::int64_t index, Sample& sample);

/// Reads the samples of a survey, which lie evenly over the source. `source` must outlive it.
std::function<bool(std::int64_t, Sample&)> surveyed_samples(const Source& source);

class BatchReads;

/// One loader's reading. Thread-safe, but begin() is for the feeder alone.
class SampleReader {
 public:
  /// `cache` may be null. It, `source` and `gauges` must outlive the reader. With no reads in
  /// flight allowed, workers do them all, and wait.
  SampleReader(const Source& source, int most_in_flight, std::size_t budget_bytes,
               SampleCache* cache, Gauges& gauges);
  SampleReader(const SampleReader&) = delete;
  SampleReader& operator=(const SampleReader&) = delete;
  ~SampleReader() { close(); }

  const Source& source() const { return source_; }
  SampleCache* cache() const { return cache_; }
  Gauges& gauges() const { return gauges_; }
  bool takes_gil() const { return traits_.takes_gil(); }
  bool has_threads() const { return has_threads_; }
  /// Whether reads have had to wait lately.
  bool is_slow() const { return pool_->is_slow(); }
  /// Whether batches should begin long before they are due. Python is not called so early, unless a
  /// server's latency has to be hidden.
  bool reads_ahead() const { return is_slow() && (!takes_gil() || traits_.is_slow); }
  ReadTotals totals() const { return pool_->totals(); }

  /// Begins the reads of a batch. It does not throw what they throw.
  BatchReads begin(std::span<const std::int64_t> indices, Need need);

  /// Adapts to how many samples the workers can use, and to reads that stall. Returns how many
  /// should be read beyond the batches being made. Call it every few milliseconds while is_slow().
  std::int64_t tune(double samples_per_second) { return pool_->tune(samples_per_second); }

  /// Ends the reads of every batch that has begun, in an error. It does not wait.
  void cancel() { pool_->cancel(); }
  /// As cancel(), and for later batches too. It waits for threads that are inside the source, but
  /// not for one that is stuck on a file.
  void close() { pool_->close(); }

 private:
  friend class BatchReads;

  bool is_cached(std::int64_t index) const { return cache_ != nullptr && cache_->contains(index); }
  void read_under_gil(std::span<const std::int64_t> indices, BatchReads& batch);

  const Source& source_;
  const SourceTraits traits_;
  const bool has_threads_;
  SampleCache* const cache_;
  Gauges& gauges_;
  const std::shared_ptr<ReadPool> pool_;
  int pause_ = 0;  // Batches to go without a turn of the GIL, after one proved slow.
  int next_pause_ = 0;
};

/// The reads of one batch. Workers may take different rows at once.
class BatchReads {
 public:
  /// Those of no batch.
  BatchReads() = default;

  /// Tries Source::try_read_rows, unless that would wait or bypass the cache.
  bool try_bulk(std::span<const std::int64_t> indices, std::span<std::byte* const> columns);

  /// The row's sample, which may be `spare`. Or null: `resume` is then called, perhaps at once and
  /// on another thread, when the row should be taken again, and must live until then. Throws what
  /// reading threw.
  Sample* take(std::int64_t row, std::int64_t index, Sample& spare,
               const std::function<void(std::int64_t)>& resume);
  /// Begins a read that will be taken soon, so that it overlaps with those taken before it.
  void start_if_slow(std::int64_t row, std::int64_t index);
  /// Frees what the row's read holds.
  void release(std::int64_t row) { rows_[row].reset(); }

  /// Stopped once this batch is no longer wanted.
  const std::stop_token& stop() const { return stop_; }

 private:
  friend class SampleReader;

  /// Calls `read` with a worker's context, and notes whether it has waited.
  template <typename Read>
  auto on_worker(Read read);

  SampleReader* reader_ = nullptr;
  std::stop_token stop_;
  std::vector<ReadPool::ReadPtr> rows_;  // Null where the row has no sample of its own.
  bool has_begun_rows_ = false;
};

}  // namespace feedline
