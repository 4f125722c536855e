#include "runtime/ring/ring.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/threads.h"
#include "feedline/detail/waiting.h"

namespace feedline {
namespace {

/// What the slots that tuning adds may take together, on the host and the GPUs.
constexpr std::size_t kMostAddedBytes = std::size_t{512} << 20U;

/// On a GPU, large outputs must have their memory taken ahead, which needs a known size.
bool can_grow_safely(const Resources& resources) {
  const std::vector<Output>& outputs = resources.pipeline.outputs();
  return !resources.destination.devices().front().is_cuda() ||
         std::all_of(outputs.begin(), outputs.end(), [](const Output& output) {
           return !output.is_large || output.has_fixed_shape();
         });
}

/// While it lives, this worker's warnings go to the consumer, and its waits end with `stop`.
class WorkerScope {
 public:
  WorkerScope(Gauges& gauges, const std::stop_token& stop)
      : gauges_(gauges), scope_(ReadContext(stop, &counters_, gauges.warnings.get())) {}
  WorkerScope(const WorkerScope&) = delete;
  WorkerScope& operator=(const WorkerScope&) = delete;
  ~WorkerScope() {
    if (counters_.lock_wait.count() > 0) gauges_.waiting_for_op += counters_.lock_wait;
  }

 private:
  Gauges& gauges_;
  ReadCounters counters_;
  detail::ContextScope scope_;
};

}  // namespace

class Ring::Slot final : public Scheduler::Job {
 public:
  explicit Slot(Ring& pipeline)
      : builder(pipeline.resources_,
                [this](std::int64_t row) { ring_.scheduler_.resume(*this, row); }),
        ring_(pipeline) {}

  Scheduler::Progress run_rows(int worker, std::int64_t first,
                               std::int64_t count) noexcept override {
    if (ring_.is_stale(*this)) return {.is_typical = false};
    const Span span(*ring_.gauges_.timeline, sealed ? "complete batch" : "make rows", count);
    const WorkerScope scope(ring_.gauges_, builder.stop());
    WorkerState& own = ring_.workers_[worker];
    if (!own.is_due_for_metering()) return run(own, first, count);
    TimeTotals totals;
    std::optional<Meter> meter(totals);
    const Scheduler::Progress progress = run(own, first, count);
    meter.reset();
    ring_.gauges_.enter(std::move(totals));
    return progress;
  }

  void finish() noexcept override {
    const WorkerScope scope(ring_.gauges_, builder.stop());
    bool submitted = false;  // Once it is, the slot is no longer ours to look at.
    attempt([&] {
      const std::int64_t pieces = std::exchange(sealed, true) ? 0 : builder.seal();
      if (pieces > 0) ring_.scheduler_.submit(*this, pieces, Scheduler::Turn::kFirst);
      submitted = pieces > 0;
    });
    if (!submitted) ring_.publish_finished(*this);
  }

  /// Runs a step unless the batch has failed or is unwanted. What it throws becomes the outcome.
  template <typename Step>
  void attempt(Step step) noexcept {
    if (outcome.error || ring_.is_stale(*this)) return;
    try {
      step();
    } catch (...) {
      outcome.error = std::current_exception();
    }
  }

  BatchBuilder builder;
  PendingCopies copies;
  Outcome outcome;
  std::uint64_t generation = 0;
  bool sealed = false;
  bool finished = false;  // Guarded by order_mutex_.

 private:
  Scheduler::Progress run(WorkerState& worker, std::int64_t first, std::int64_t count) noexcept {
    if (!sealed) return {.waiting = builder.fill(worker, first, count)};
    builder.complete(first, count);
    return {.is_typical = false};
  }

  Ring& ring_;
};

Ring::Ring(Resources& resources, Wakeup& arrivals)
    : resources_(resources),
      settings_(resources.settings),
      gauges_(resources.gauges),
      arrivals_(arrivals),
      lookahead_(resources),
      thread_tuner_(settings_.threads),
      may_grow_(can_grow_safely(resources)),
      free_(settings_.deepest_prefetch + 1),
      ready_(settings_.deepest_prefetch),
      scheduler_(settings_.threads, gauges_) {
  for (int worker = 0; worker < settings_.threads; ++worker)
    workers_.emplace_back(resources.pipeline);
  in_progress_.reserve(settings_.deepest_prefetch);
  for (int slot = 0; slot < settings_.prefetch; ++slot) add_slot();
  gauges_.active_threads = settings_.threads;
  feeder_ = start_thread("feedline-feeder", [this] { feed(); });
}

Ring::~Ring() {
  stopping_ = true;
  freed_.notify();
  resources_.reader.close();  // First, since the feeder may be in a read of its own.
  feeder_.join();
  scheduler_.wait_until_idle();
}

void Ring::start(std::optional<detail::StepStream> stream) {
  MutexLock lock(requests_mutex_);
  new_stream_ = std::move(stream);
  new_steps_.clear();
  ++generation_;
  lock.unlock();
  front();  // Recycles what was ready.
  freed_.notify();
}

void Ring::push(detail::Step step) {
  MutexLock lock(requests_mutex_);
  new_steps_.push_back(std::move(step));
  lock.unlock();
  freed_.notify();
}

const Outcome* Ring::front() {
  while (ready_.read_available() > 0) {
    if (!is_stale(*ready_.front())) return &ready_.front()->outcome;
    pop();
  }
  return nullptr;
}

Outcome Ring::pop() {
  const int depth = gauges_.depth;
  const auto stock = static_cast<int>(ready_.read_available());
  occupancy_ = static_cast<double>(stock) / depth;
  gauges_.timeline->add_count("ready batches", stock - 1);
  Slot& slot = *ready_.front();
  ready_.pop();
  Outcome outcome = std::exchange(slot.outcome, {});
  free_.push(&slot);
  // Waking a thread costs the consumer more than all the rest, and a well-stocked ring can wait.
  if (stock - 1 < std::max(2, depth / 2)) freed_.notify();
  return outcome;
}

void Ring::feed() {
  // Under the default policy it would take the core of the trainer that wakes it.
  const sched_param no_priority = {};
  pthread_setschedparam(pthread_self(), SCHED_BATCH, &no_priority);
  const std::stop_token never;
  const detail::ContextScope scope(ReadContext(never, nullptr, gauges_.warnings.get()));
  Slot* slot = nullptr;
  Clock::time_point last_launch = Clock::now();
  while (true) {
    const std::uint64_t seen = freed_.count();
    if (stopping_) return;
    follow_requests();
    grow_as_asked();
    gauges_.timeline->flush();
    if (slot == nullptr) slot = take_free_slot();
    if (slot != nullptr && launch(*slot)) {
      slot = nullptr;
      last_launch = Clock::now();
    } else if (!read_ahead()) {
      const Clock::time_point now = Clock::now();
      freed_.wait(seen, now + nap_after(now - last_launch));
    }
  }
}

/// The feeder looks for free slots by itself, a few times in each of the consumer's steps, and ever
/// more rarely while nothing happens.
Clock::duration Ring::nap_after(Clock::duration quiet) const {
  using std::chrono::milliseconds;
  const SampleReader& reader = resources_.reader;
  const bool is_reading = reader.is_slow() && reader.totals().in_flight > 0;
  return std::clamp<Clock::duration>(quiet / 4, milliseconds(2),
                                     milliseconds(is_reading ? 10 : 500));
}

/// Reads are cancelled here, and not in start(), so that none of the new plans' can be among them.
void Ring::follow_requests() {
  MutexLock lock(requests_mutex_);
  const bool has_restarted = std::exchange(fed_generation_, generation_) != generation_;
  std::optional<detail::StepStream> stream = std::exchange(new_stream_, std::nullopt);
  std::vector<detail::Step> steps = std::exchange(new_steps_, {});
  lock.unlock();
  if (has_restarted) lookahead_.restart(std::move(stream));
  for (detail::Step& step : steps) lookahead_.push(std::move(step));
}

void Ring::add_slot() {
  Slot* slot = slots_.emplace_back(std::make_unique<Slot>(*this)).get();
  ++gauges_.depth;
  free_.push(slot);
}

/// Nobody asked for this memory, so a lack of it must never fail a batch: it is taken here, ahead.
void Ring::grow_as_asked() {
  if (wanted_depth_ <= gauges_.depth || !may_grow_) return;
  Destination& destination = resources_.destination;
  const std::size_t slot_bytes =
      1 + std::max(resources_.layout.fixed_bytes,
                   (destination.host_bytes() + destination.device_bytes()) / slots_.size());
  const std::size_t room = std::min(kMostAddedBytes, settings_.memory_limit / 16);
  const auto depth =
      std::min<std::size_t>(std::min(wanted_depth_.exchange(0), settings_.deepest_prefetch),
                            settings_.prefetch + room / slot_bytes);
  try {
    while (slots_.size() < depth) {
      destination.deepen();
      add_slot();
    }
  } catch (const std::exception&) {
    may_grow_ = false;
  }
}

Ring::Slot* Ring::take_free_slot() {
  Slot* slot = nullptr;
  if (!free_.pop(slot)) return nullptr;
  // The slot's last batch may still be on its way to the GPU. This is the only thread that waits
  // for a copy, and it does so before it takes a plan, which could go stale meanwhile.
  try {
    const Span span(*gauges_.timeline, "wait for copy");
    const Clock::time_point start = Clock::now();
    const Clock::duration copying = slot->copies.settle();
    gauges_.waiting_for_copies += copying;
    gauges_.waiting_for_trainer += Clock::now() - start - copying;
  } catch (...) {
    slot->outcome.error = std::current_exception();
  }
  follow_requests();
  return slot;
}

bool Ring::launch(Slot& slot) {
  if (!lookahead_.has_next()) return false;
  slot.generation = fed_generation_;
  bool is_ahead = false;
  {
    const MutexLock lock(order_mutex_);
    slot.sealed = false;
    slot.finished = false;
    is_ahead = in_progress_.empty() && ready_.write_available() < settings_.deepest_prefetch - 1U;
    in_progress_.push_back(&slot);
  }
  bool submitted = false;  // Once it is, the slot is no longer ours to look at.
  slot.attempt([&] {
    Lookahead::Upcoming next = lookahead_.take();
    slot.outcome.after = std::move(next.after);
    const std::int64_t rows = slot.builder.begin(std::move(next.batch));
    choose_workers(rows, is_ahead);
    scheduler_.submit(slot, rows);
    submitted = true;
  });
  if (!submitted) publish_finished(slot);
  return true;
}

void Ring::choose_workers(std::int64_t rows, bool is_ahead) {
  if (!settings_.tunes_threads) return;
  const int count = thread_tuner_.choose(Clock::now(), rows * gauges_.work_per_row(), is_ahead);
  if (gauges_.active_threads.exchange(count) != count) scheduler_.limit_workers(count);
}

bool Ring::read_ahead() {
  SampleReader& reader = resources_.reader;
  if (!reader.is_slow() && !reader.takes_gil()) return false;
  scheduler_.count_idle_time();
  const double work = seconds(gauges_.work_per_row()) / lookahead_.reads_per_row();
  try {
    return lookahead_.extend(reader.tune(work > 0 ? settings_.threads / work : 0));
  } catch (const std::exception&) {
    return false;  // Out of memory or threads, which the batches that are due will report.
  }
}

void Ring::publish_finished(Slot& finished) {
  bool published = false;
  {
    const MutexLock lock(order_mutex_);
    finished.finished = true;
    while (!in_progress_.empty() && in_progress_.front()->finished) {
      Slot& slot = *in_progress_.front();
      in_progress_.erase(in_progress_.begin());
      slot.attempt([&] {
        const Span span(*gauges_.timeline, "ship batch");
        slot.outcome.replaced = slot.builder.replaced();
        slot.outcome.batch = slot.builder.deliver(slot.copies);
      });
      slot.builder.clear();
      if (is_stale(slot)) {
        slot.outcome = {};
        free_.push(&slot);
        freed_.notify();
      } else {
        ready_.push(&slot);
        published = true;
      }
    }
  }
  if (published) arrivals_.notify();
}

bool Ring::is_stale(const Slot& slot) const {
  return stopping_ || slot.generation != generation_;
}

}  // namespace feedline
