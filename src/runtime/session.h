#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/process.h"
#include "feedline/detail/mutex.h"
#include "feedline/detail/schedule.h"
#include "runtime/building/resources.h"
#include "runtime/error_log.h"
#include "runtime/ring/ring.h"
#include "runtime/stats/monitor.h"

namespace feedline::detail {

/// What a Loader and its Epochs share. It keeps the ring aimed at the batch that will be asked for
/// next, and moves the schedule on as batches are delivered. Thread-safe. Its mutex is never held
/// while it waits for a batch.
///
/// An Epoch's `pass` starts as zero, and these methods update it.
class Session {
 public:
  Session(const AnySource& source, const std::vector<AnyOp>& ops, const LoaderOptions& options,
          Allocator host_allocator, std::optional<std::uint64_t> drawn_seed, int python_workers);

  /// `streams` is empty, or has one for each device.
  std::optional<Batch> next(std::uint64_t& pass, const std::vector<Stream>& streams);
  bool wait_for_next(std::uint64_t& pass, Deadline deadline);
  void abandon(std::uint64_t pass) noexcept;

  std::optional<Batch> peek(const std::vector<Stream>& streams);
  bool wait_to_peek(Deadline deadline);

  /// A copy, so that its sampler can be called without the mutex.
  Schedule schedule();
  void set_epoch(std::int64_t epoch);
  void restore(const LoaderState& state);
  void take_seed(std::uint64_t seed);

  std::vector<DataError> errors();
  LoaderStats stats();
  Resources& resources() { return resources_; }

  /// Throws Error in a forked child.
  void require_own_process() const;
  /// Also throws once closed.
  void require_open();
  void close();

 private:
  enum class Arrival : std::uint8_t { kReady, kNone, kTimedOut };

  /// The steps of a sampler that runs on the consumer's thread. They are kept until they are
  /// delivered, so that a batch can be made again without asking the sampler twice.
  struct DrawnSteps {
    Position from;  ///< Where the first of them starts.
    StepStream stream;
    std::deque<Step> steps = {};
    std::exception_ptr failure = {};  ///< It follows the steps.
    bool has_ended = false;
    bool is_drawing = false;
  };

  /// Throws Error once closed.
  Ring& ring() REQUIRES(mutex_);
  void join_pass(std::uint64_t& pass) REQUIRES(mutex_);
  void end_pass(std::uint64_t& pass) REQUIRES(mutex_);
  /// Where the pass under way stands, or else where the next one starts.
  Position wanted() const REQUIRES(mutex_);
  /// Restarts the ring unless the wanted batch is its next.
  void aim() REQUIRES(mutex_);
  /// Has the next aim() restart the ring.
  void lose_aim() REQUIRES(mutex_);
  /// For when the same position may now hold other batches.
  void forget_plans() REQUIRES(mutex_);
  /// Draws one more step on this thread if the ring is short of them, and says whether it tried.
  bool draw_step() REQUIRES(mutex_);
  /// Waits until the ring has an outcome: for a pass, or with a `pass` of zero, for a peek.
  Arrival await(std::uint64_t pass, Deadline deadline) REQUIRES(mutex_);
  /// Returns a warning to give once the mutex is released, or nothing.
  std::optional<std::string> count_delivery(const Batch& batch) REQUIRES(mutex_);

  ForkDetector origin_;
  Mutex mutex_;
  Schedule schedule_ GUARDED_BY(mutex_);
  const bool draws_on_consumer_;
  ErrorLog error_log_ GUARDED_BY(mutex_);
  Resources resources_;
  Wakeup arrivals_;  // Whenever a waiting consumer should look again.

  std::uint64_t passes_ GUARDED_BY(mutex_) = 0;
  std::uint64_t live_pass_ GUARDED_BY(mutex_) = 0;    // Zero between passes.
  std::optional<Position> aimed_ GUARDED_BY(mutex_);  // Of the ring's next batch.
  // In place of aimed_: that batch is the next of the pass under way. It spares next() some copies.
  bool follows_pass_ GUARDED_BY(mutex_) = false;
  std::shared_ptr<DrawnSteps> drawn_ GUARDED_BY(mutex_);

  Monitor monitor_ GUARDED_BY(mutex_);
  DepthTuner depth_tuner_ GUARDED_BY(mutex_);
  Clock::duration waited_ GUARDED_BY(mutex_) = {};  // For the next batch, so far.

  Mutex closing_mutex_;  // Taken before mutex_.
  std::unique_ptr<Ring> ring_
      GUARDED_BY(mutex_);  // Null once closed. Last, so that it stops first.
};

}  // namespace feedline::detail
