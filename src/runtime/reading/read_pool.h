// The threads that take over the reads which would make a worker wait. They start as they are
// needed, and end when they no longer are.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <list>
#include <memory>
#include <stop_token>

#include "feedline/detail/mutex.h"
#include "feedline/source.h"
#include "runtime/reading/read_pace.h"
#include "runtime/stats/gauges.h"
#include "runtime/stats/thread_usage.h"

namespace feedline {

/// Whether a worker wants a sample as soon as possible, or it is only read ahead.
enum class Need : std::uint8_t { kNow, kLater };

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

/// Thread-safe. Its threads and its reads share it, so it must be made with make_shared, and may
/// outlive its loader.
class ReadPool : public std::enable_shared_from_this<ReadPool> {
 public:
  class Read;
  using ReadPtr = std::shared_ptr<Read>;

  /// `source` must live until close() has returned.
  ReadPool(const Source& source, int most_in_flight, std::size_t budget_bytes,
           const Gauges& gauges);

  /// Whether reads have had to wait lately, so that workers should leave them all to the pool.
  bool is_slow() const { return is_slow_; }
  /// For a worker whose own read has waited, or would have.
  void report_blocking();
  void count(const ReadCounters& counters);

  /// A read that has not been started. Dropping it gives its bytes back to the budget.
  ReadPtr make_read(std::int64_t index);
  /// `stop` is an earlier stop_token(). If there has been a cancel() since, that ends this read.
  void start(const ReadPtr& read, Need need, const std::stop_token& stop);
  /// True if a started read is over. If not, `resume` is called once when it is, or is cancelled.
  bool await(const ReadPtr& read, std::function<void()> resume);

  /// As SampleReader's.
  std::int64_t tune(double samples_per_second);
  void cancel();
  void close();
  ReadTotals totals();

  /// What the next cancel() stops.
  std::stop_token stop_token();

 private:
  enum class State : std::uint8_t { kNeededLater, kNeededNow, kRunning, kDone, kCancelled };

  bool has_work() const REQUIRES(mutex_);
  void wake_or_start_thread() REQUIRES(mutex_);
  void resume_waiter(Read& read) REQUIRES(mutex_);
  void advance_pace() REQUIRES(mutex_);
  void serve();
  void serve_one() REQUIRES(mutex_);
  void fill(Read& read, const std::stop_token& stop, const ReadWatch& watch) noexcept;

  const Source& source_;
  const Schema schema_;
  const bool is_remote_;
  const std::int64_t source_size_;
  const std::size_t budget_bytes_;
  const std::shared_ptr<Timeline> timeline_;
  const std::shared_ptr<WarningQueue> warnings_;
  std::atomic<bool> is_slow_ = false;
  std::atomic<int> quick_streak_ = 0;
  std::atomic<int> fetching_ = 0;  // Threads that are done with the source, and read files.
  std::atomic<std::size_t> bytes_held_ = 0;
  std::atomic<std::int64_t> from_network_ = 0;
  std::atomic<std::int64_t> from_disk_cache_ = 0;
  TimeSum lock_wait_;

  // No read is dropped under it, since a read's error may need Python's lock to go.
  Mutex mutex_;
  CondVar work_added_;
  CondVar thread_ended_;
  // A read stands in at most one of these, and in none once it is over. Each has its oldest first.
  std::list<ReadPtr> needed_now_ GUARDED_BY(mutex_);
  std::list<ReadPtr> needed_later_ GUARDED_BY(mutex_);
  std::list<ReadPtr> running_ GUARDED_BY(mutex_);
  ReadPace pace_ GUARDED_BY(mutex_);
  std::stop_source stop_ GUARDED_BY(mutex_);
  int threads_ GUARDED_BY(mutex_) = 0;
  int sleeping_ GUARDED_BY(mutex_) = 0;
  Clock::time_point all_needed_ GUARDED_BY(mutex_);  // When a thread last found no other asleep.
  bool is_thread_coming_ GUARDED_BY(mutex_) = false;
  bool is_closed_ GUARDED_BY(mutex_) = false;
  Clock::duration waited_ GUARDED_BY(mutex_) = {};
  Clock::duration cpu_ GUARDED_BY(mutex_) = {};
};

/// One sample on its way. From its start until it is over, it is the pool's alone.
class ReadPool::Read {
 public:
  Read(std::shared_ptr<ReadPool> pool, std::int64_t index)
      : sample(pool->schema_), pool_(std::move(pool)), index_(index) {}
  Read(const Read&) = delete;
  Read& operator=(const Read&) = delete;
  ~Read() {
    if (bytes_ > 0) pool_->bytes_held_ -= bytes_;
  }

  /// Of a read that is over. Throws what it threw.
  Sample& result();

  Sample sample;
  std::exception_ptr error;
  bool is_started = false;

 private:
  friend class ReadPool;

  bool is_over() const { return state_ == State::kDone || state_ == State::kCancelled; }

  std::shared_ptr<ReadPool> pool_;
  std::int64_t index_;
  std::size_t bytes_ = 0;
  // The pool's mutex guards the rest.
  State state_ = State::kCancelled;
  std::list<ReadPtr>::iterator place_;  // In the list that its state names.
  Clock::time_point began_;
  std::function<void()> resume_;
};

}  // namespace feedline
