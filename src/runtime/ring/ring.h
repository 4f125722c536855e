// The ring. Each of its slots goes round like this:
//
//   free queue -> feeder thread -> workers, row by row -> ready queue -> consumer -> free queue
//                 takes a plan     the last one starts
//                 and buffers      the copy to the GPU
//
// A row whose read would block goes to a reading thread, and then comes back to a worker.
//
// A slot carries a batch but does not own its memory, which comes from the fields' pools. So the
// slot is free again as soon as its batch is taken, however long the consumer keeps that.
#pragma once

#include <atomic>
#include <boost/lockfree/queue.hpp>
#include <boost/lockfree/spsc_queue.hpp>
#include <cstdint>
#include <deque>
#include <exception>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "runtime/building/batch_builder.h"
#include "runtime/ring/lookahead.h"
#include "runtime/ring/scheduler.h"
#include "runtime/ring/wakeup.h"
#include "runtime/tuning/tuners.h"

namespace feedline {

/// A batch, or the error in its place.
struct Outcome {
  std::optional<Batch> batch;
  std::exception_ptr error;
  std::vector<std::exception_ptr> replaced;  ///< As BatchBuilder::replaced.
  std::optional<detail::Position> after;     ///< Absent if the batch was never planned.
};

/// Turns steps into outcomes, in order, a few ahead. Its methods are for
/// one thread at a time, and only the destructor waits.
class Ring {
 public:
  /// `arrivals` is notified whenever front() may have changed. Both must outlive the ring.
  Ring(Resources& resources, Wakeup& arrivals);
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  /// Waits for the rows being worked on and the copies in flight, and skips the rest.
  ~Ring();

  /// Discards all that was prefetched, and goes on with `stream`, which the feeder draws from.
  void start(std::optional<detail::StepStream> stream);
  /// After a start() with no stream: asks for one more batch.
  void push(detail::Step step);

  /// The next outcome, or null if it is not ready.
  const Outcome* front();
  /// front() must have returned one.
  Outcome pop();

  /// The share of the ring that was ready at the last pop(), that outcome included.
  double occupancy() const { return occupancy_; }
  /// Asks for so many more slots, as far as the settings and the memory allow.
  void deepen(int slots) { wanted_depth_ = gauges_.depth + slots; }

 private:
  class Slot;

  void feed();
  void follow_requests();
  void add_slot();
  void grow_as_asked();
  Slot* take_free_slot();
  /// False if there is no plan for it yet.
  bool launch(Slot& slot);
  void choose_workers(std::int64_t rows, bool is_ahead);
  /// True if there may be more to do at once.
  bool read_ahead();
  Clock::duration nap_after(Clock::duration quiet) const;
  void publish_finished(Slot& finished);
  bool is_stale(const Slot& slot) const;

  Resources& resources_;
  const Settings& settings_;
  Gauges& gauges_;
  Wakeup& arrivals_;
  std::deque<WorkerState> workers_;
  double occupancy_ = 0;
  std::atomic<int> wanted_depth_ = 0;

  // The feeder's own.
  std::vector<std::unique_ptr<Slot>> slots_;
  Lookahead lookahead_;
  std::uint64_t fed_generation_ = 0;
  ThreadTuner thread_tuner_;
  bool may_grow_;

  boost::lockfree::queue<Slot*> free_;
  Wakeup freed_;
  // Workers take turns to push, under order_mutex_.
  boost::lockfree::spsc_queue<Slot*> ready_;

  Mutex order_mutex_;
  std::vector<Slot*> in_progress_ GUARDED_BY(order_mutex_);  // In the order of their plans.

  // Work from before the latest start() is stale: it is skipped, and never delivered.
  std::atomic<std::uint64_t> generation_ = 0;
  Mutex requests_mutex_;
  // Until the feeder takes them.
  std::optional<detail::StepStream> new_stream_ GUARDED_BY(requests_mutex_);
  std::vector<detail::Step> new_steps_ GUARDED_BY(requests_mutex_);
  std::atomic<bool> stopping_ = false;

  Scheduler scheduler_;
  std::jthread feeder_;
};

}  // namespace feedline
