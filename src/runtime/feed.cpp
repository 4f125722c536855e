#include "feedline/detail/feed.h"

#include <deque>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "core/text.h"
#include "runtime/engine.h"
#include "sampling/order.h"

namespace feedline::detail {
namespace {

/// The plans that were pushed, until the feeder takes them.
class PlanQueue final : public PlanStream {
 public:
  void push(BatchPlan plan) {
    const std::lock_guard lock(mutex_);
    plans_.push_back(std::move(plan));
  }

  bool has_next() override {
    const std::lock_guard lock(mutex_);
    return !plans_.empty();
  }

  void next(BatchPlan& plan) override {
    const std::lock_guard lock(mutex_);
    plan = std::move(plans_.front());
    plans_.pop_front();
  }

 private:
  std::mutex mutex_;
  std::deque<BatchPlan> plans_;
};

}  // namespace

struct Feed::State {
  State(AnySource source, const std::vector<AnyOp>& ops, const LoaderOptions& options, Hooks hooks)
      : samples(source->size()),
        engine(std::move(source), ops, options, checked_batch_size(options.batch_size),
               std::move(hooks), {}) {}

  bool await(Engine::Lock& lock, Deadline deadline) {
    return engine.await(lock, deadline, [&] {
      if (pending == 0) throw Error("no batch is pending: push one first");
      return true;
    }) == Engine::Arrival::kReady;
  }

  std::int64_t samples;
  Engine engine;
  // Guarded by the engine's lock.
  std::shared_ptr<PlanQueue> queue;
  std::int64_t pending = 0;
};

Feed::Feed(AnySource source, const std::vector<AnyOp>& ops, const LoaderOptions& options,
           Hooks hooks)
    : state_(make_shared_unless_forked<State>(std::move(source), ops, options, std::move(hooks))) {
  discard();
}

void Feed::push(std::vector<std::int64_t> indices, std::vector<std::uint64_t> keys) {
  if (indices.empty() || keys.size() != indices.size()) {
    throw ConfigError(concat("a batch needs at least one index, and a key for each, not ",
                             indices.size(), " indices and ", keys.size(), " keys"));
  }
  for (const std::int64_t index : indices) {
    if (index >= 0 && index < state_->samples) continue;
    throw std::out_of_range(
        concat("index ", index, " is outside the source's ", state_->samples, " samples"));
  }
  std::vector<std::uint8_t> valid(indices.size(), 1);
  const Engine::Lock lock = state_->engine.lock_open();
  state_->queue->push({std::move(indices), std::move(keys), std::move(valid)});
  ++state_->pending;
  state_->engine.pipeline().look_for_plans();
}

Batch Feed::pop() {
  Engine::Lock lock = state_->engine.lock_open();
  state_->await(lock, {});
  Outcome outcome = state_->engine.pipeline().pop();
  --state_->pending;
  if (!outcome.batch) std::rethrow_exception(outcome.error);
  const std::optional<std::string> starved = state_->engine.count_delivery(*outcome.batch);
  lock.unlock();
  if (starved) warn(*starved);
  return std::move(*outcome.batch);
}

bool Feed::wait_for(std::chrono::nanoseconds timeout) {
  Engine::Lock lock = state_->engine.lock_open();
  return state_->await(lock, deadline_after(timeout));
}

std::int64_t Feed::pending() const {
  const Engine::Lock lock = state_->engine.lock();
  return state_->pending;
}

void Feed::discard() {
  const Engine::Lock lock = state_->engine.lock_open();
  state_->queue = std::make_shared<PlanQueue>();
  state_->pending = 0;
  state_->engine.start(state_->queue);
  state_->engine.wake_waiters();
}

LoaderStats Feed::stats() const {
  return state_->engine.stats();
}

std::string Feed::explain() const {
  return state_->engine.explain();
}

const std::vector<Device>& Feed::devices() const {
  return state_->engine.devices();
}

void Feed::close() {
  state_->engine.close();
}

}  // namespace feedline::detail
