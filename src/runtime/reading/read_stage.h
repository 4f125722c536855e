// Reading as a stage of its own. While reads are quick, as from the page cache, workers do them
// and nothing here runs. Once one would block, reads move to threads that only wait, and begin far
// ahead of the batches that need them. They move back when they have been quick for a while.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <stop_token>

#include "core/clock.h"
#include "core/read_scope.h"
#include "core/warning_queue.h"
#include "feedline/source.h"
#include "runtime/stats/timeline.h"

namespace feedline {

struct ReadTotals {
  Clock::duration waited = {};  ///< By all reading threads together.
  Clock::duration cpu = {};
  Clock::duration lock_wait = {};  ///< For a source that is not thread-safe, by workers too.
  std::int64_t from_network = 0;
  std::int64_t from_disk_cache = 0;
  // As they are now.
  int in_flight = 0;
  double mean_latency = 0;
  std::size_t bytes_held = 0;
};

/// Thread-safe. It starts its threads as they are needed, and they end when they no longer are.
class ReadStage {
 public:
  /// One sample on its way. Dropping the last reference gives its bytes back to the budget.
  class Read;
  using Ticket = std::shared_ptr<Read>;
  enum class Need : std::uint8_t { kNow, kLater };

  /// `source` must outlive the stage. With no reads in flight allowed, workers do them all.
  ReadStage(const Source& source, int most_in_flight, std::size_t budget_bytes,
            std::shared_ptr<Timeline> timeline, std::shared_ptr<WarningQueue> warnings);
  ReadStage(const ReadStage&) = delete;
  ReadStage& operator=(const ReadStage&) = delete;
  ~ReadStage() { close(); }

  bool is_enabled() const;
  /// Whether workers should leave all reads to this stage.
  bool is_slow() const;
  /// For a worker whose own read blocked.
  void report_blocking();
  /// For a worker that has read under these terms.
  void count(const ReadTerms& terms);

  /// `era` is an earlier stop_token(). If there has been a cancel() since, that ends this read too.
  Ticket start(std::int64_t index, Need need, const std::stop_token& era);
  /// True if the read is over. If not, `resume` is called once when it is, or when it is cancelled.
  bool await(const Ticket& read, std::function<void()> resume);
  /// Of a read that is over. Throws what the read threw.
  static Sample& result(const Ticket& read);

  /// Adapts to the workers' appetite, and to reads that stall. Returns how many samples should be
  /// read beyond the batches being made. It needs calling every few milliseconds while is_slow().
  std::int64_t tend(double samples_per_second);

  /// Ends every read that has been started, in an error. It does not wait.
  void cancel();
  /// What the next cancel() stops.
  std::stop_token stop_token() const;
  /// As cancel(), and for later reads too. It waits for threads that are inside the source, but not
  /// for one that is stuck on a file.
  void close();

  ReadTotals totals() const;

 private:
  class Pool;
  std::shared_ptr<Pool> pool_;  // Its threads share it.
};

}  // namespace feedline
