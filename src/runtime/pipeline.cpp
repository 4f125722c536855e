#include "runtime/pipeline.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <utility>

namespace feedline {
namespace {

/// The feeder looks for free slots by itself, a few times in each of the consumer's steps, and ever
/// more rarely while nothing happens.
Clock::duration nap_after(Clock::duration quiet) {
  using namespace std::chrono_literals;
  return std::clamp<Clock::duration>(quiet / 4, 2ms, 500ms);
}

}  // namespace

class Pipeline::Slot final : public Scheduler::Job {
 public:
  Slot(Pipeline& pipeline, const Blueprint& blueprint) : builder(blueprint), pipeline_(pipeline) {}

  bool run_rows(int lane, std::int64_t first, std::int64_t count) noexcept override {
    if (pipeline_.is_stale(*this)) return false;
    if (sealed) {
      builder.complete(first, count);
    } else {
      builder.fill(pipeline_.lanes_[lane], first, count);
    }
    return !sealed;
  }

  void finish() noexcept override {
    bool submitted = false;  // Once it is, the slot is no longer ours to look at.
    attempt([&] {
      const std::int64_t pieces = std::exchange(sealed, true) ? 0 : builder.seal();
      if (pieces > 0) pipeline_.scheduler_.submit(*this, pieces, Scheduler::Turn::kFirst);
      submitted = pieces > 0;
    });
    if (!submitted) pipeline_.publish_finished(*this);
  }

  /// Runs a step unless the batch has failed or is unwanted. What it throws becomes the outcome.
  template <typename Step>
  void attempt(Step step) noexcept {
    if (outcome.error || pipeline_.is_stale(*this)) return;
    try {
      step();
    } catch (...) {
      outcome.error = std::current_exception();
    }
  }

  BatchBuilder builder;
  Shipment shipment;
  Outcome outcome;
  std::uint64_t generation = 0;
  bool sealed = false;
  bool finished = false;  // Guarded by order_mutex_.

 private:
  Pipeline& pipeline_;
};

Pipeline::Pipeline(const Blueprint& blueprint, int threads, int prefetch, Wakeup& arrivals)
    : arrivals_(arrivals), free_(prefetch + 1), ready_(prefetch), scheduler_(threads) {
  for (int lane = 0; lane < threads; ++lane) lanes_.emplace_back(blueprint.plan);
  in_progress_.reserve(prefetch);
  for (int slot = 0; slot < prefetch; ++slot) {
    free_.push(slots_.emplace_back(std::make_unique<Slot>(*this, blueprint)).get());
  }
  feeder_ = std::thread([this] { feed(); });
}

Pipeline::~Pipeline() {
  stopping_ = true;
  freed_.notify();
  feeder_.join();
  scheduler_.wait_until_idle();
}

void Pipeline::start(std::shared_ptr<detail::PlanStream> plans) {
  {
    const std::lock_guard lock(plans_mutex_);
    plans_ = std::move(plans);
    ++generation_;
  }
  front();  // Recycles what was ready.
  freed_.notify();
}

const Outcome* Pipeline::front() {
  while (ready_.read_available() > 0) {
    if (!is_stale(*ready_.front())) return &ready_.front()->outcome;
    pop();
  }
  return nullptr;
}

Outcome Pipeline::pop() {
  Slot& slot = *ready_.front();
  ready_.pop();
  Outcome outcome = std::exchange(slot.outcome, {});
  free_.push(&slot);
  // Waking a thread costs the consumer more than all the rest, and a well-stocked ring can wait.
  if (ready_.read_available() < std::max<std::size_t>(2, slots_.size() / 2)) freed_.notify();
  return outcome;
}

void Pipeline::feed() {
  pthread_setname_np(pthread_self(), "feedline-feeder");
  // Under the default policy it would take the core of the trainer that wakes it.
  const sched_param no_priority = {};
  pthread_setschedparam(pthread_self(), SCHED_BATCH, &no_priority);
  Slot* slot = nullptr;
  Clock::time_point last_launch = Clock::now();
  while (true) {
    const std::uint64_t ticket = freed_.ticket();
    if (stopping_) return;
    if (slot == nullptr) slot = take_free_slot();
    if (slot != nullptr && launch(*slot)) {
      slot = nullptr;
      last_launch = Clock::now();
    } else {
      const Clock::time_point now = Clock::now();
      freed_.wait(ticket, now + nap_after(now - last_launch));
    }
  }
}

Pipeline::Slot* Pipeline::take_free_slot() {
  Slot* slot = nullptr;
  if (!free_.pop(slot)) return nullptr;
  // The slot's last batch may still be on its way to the GPU. This is the only thread that waits
  // for a copy, and it does so before it takes a plan, which could go stale meanwhile.
  try {
    slot->shipment.settle();
  } catch (...) {
    slot->outcome.error = std::current_exception();
  }
  return slot;
}

bool Pipeline::launch(Slot& slot) {
  std::shared_ptr<detail::PlanStream> plans;
  {
    const std::lock_guard lock(plans_mutex_);
    plans = plans_;
    slot.generation = generation_;
  }
  if (!plans || !plans->has_next()) return false;
  if (slot.outcome.error) plans->skip();  // The error takes that batch's place.
  {
    const std::lock_guard lock(order_mutex_);
    slot.sealed = false;
    slot.finished = false;
    in_progress_.push_back(&slot);
  }
  bool submitted = false;  // Once it is, the slot is no longer ours to look at.
  slot.attempt([&] {
    scheduler_.submit(slot, slot.builder.begin(*plans));
    submitted = true;
  });
  if (!submitted) publish_finished(slot);
  return true;
}

void Pipeline::publish_finished(Slot& finished) {
  bool published = false;
  {
    const std::lock_guard lock(order_mutex_);
    finished.finished = true;
    while (!in_progress_.empty() && in_progress_.front()->finished) {
      Slot& slot = *in_progress_.front();
      in_progress_.erase(in_progress_.begin());
      slot.attempt([&] {
        slot.outcome.replaced = slot.builder.rows().replaced();
        slot.outcome.batch = slot.builder.ship(slot.shipment);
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

bool Pipeline::is_stale(const Slot& slot) const {
  return stopping_ || slot.generation != generation_;
}

}  // namespace feedline
