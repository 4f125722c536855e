#include "runtime/session.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/failures.h"
#include "core/text.h"
#include "runtime/report.h"
#include "sampling/choice.h"

namespace feedline::detail {
namespace {

constexpr std::uint64_t kPassOver = std::numeric_limits<std::uint64_t>::max();
constexpr const char* kAdviceWithoutStandIn =
    "No good sample was found to take its place: check the data and the ops.";
constexpr const char* kAdviceOnSamplers =
    " With a sampler of your own, stand-ins are the batch's other rows, so it needs several.";
constexpr const char* kAdviceToReplace =
    "Pass on_error=\"replace\" to go on without it, or run `feedline check` on the data to list "
    "every bad file.";

void record_streams(const Batch& batch, const std::vector<Stream>& streams) {
  if (streams.empty()) return;
  const std::vector<Batch> parts = batch.parts();
  for (std::size_t part = 0; part < parts.size(); ++part) parts[part].record_stream(streams[part]);
}

/// Only a bad sample uses up its batch. After any other error the same batch is made again.
bool uses_up_batch(const Outcome& outcome) {
  if (!outcome.error) return true;
  return outcome.after && holds<DataError>(outcome.error) && !holds<StorageError>(outcome.error);
}

SamplePolicy policy_for(const LoaderOptions& options, const Schedule& schedule) {
  auto stand_ins =
      std::bind_front(&Sampler::stand_in, schedule.sampler(), schedule.context().samples);
  if (options.on_error == OnError::kRaise) return {std::move(stand_ins), false, kAdviceToReplace};
  return {std::move(stand_ins), true,
          concat(kAdviceWithoutStandIn, options.sampler ? kAdviceOnSamplers : "")};
}

Schedule with_batches(Schedule schedule) {
  const SamplerContext context = schedule.context();
  if (context.last_batch != LastBatch::kDrop || schedule.sampler()->runs_on_consumer() ||
      schedule.stream({}).next()) {
    return schedule;
  }
  throw ConfigError(concat("last_batch=\"drop\" leaves no batch: the source has ", context.samples,
                           " samples, and one step takes ",
                           context.batch_size * context.ranks.world_size,
                           ". Lower batch_size, or use last_batch=\"short\"."));
}

std::int64_t samples_per_rank(const Schedule& schedule) {
  const SamplerContext context = schedule.context();
  const auto* order = dynamic_cast<const IndexSampler*>(schedule.sampler().get());
  return (order != nullptr ? order->epoch_size(context.samples) : context.samples) /
         context.ranks.world_size;
}

}  // namespace

Session::Session(const AnySource& source, const std::vector<AnyOp>& ops,
                 const LoaderOptions& options, Allocator host_allocator,
                 std::optional<std::uint64_t> drawn_seed, int python_workers)
    : schedule_(with_batches({choose_sampler(source, spliced(ops), options), source->size(),
                              source->fingerprint(), options, drawn_seed})),
      draws_on_consumer_(schedule_.sampler()->runs_on_consumer()),
      error_log_(options, samples_per_rank(schedule_)),
      resources_(source, ops, options, schedule_.sampler()->largest_batch(schedule_.context()),
                 std::move(host_allocator), policy_for(options, schedule_), python_workers),
      monitor_([this] { return measure_vitals(resources_); }),
      ring_(std::make_unique<Ring>(resources_, arrivals_)) {
  aim();
}

std::optional<Batch> Session::next(std::uint64_t& pass, const std::vector<Stream>& streams) {
  if (pass == kPassOver) return std::nullopt;
  require_own_process();
  MutexLock lock(mutex_);
  join_pass(pass);
  if (await(pass, {}) == Arrival::kNone) {
    if (pass == live_pass_) {
      schedule_.finish_pass();
      end_pass(pass);
    }
    return std::nullopt;
  }

  // Until the position moves, a failure loses nothing: the next call makes the batch again.
  lose_aim();
  Outcome outcome = ring().pop();
  if (!uses_up_batch(outcome)) std::rethrow_exception(outcome.error);
  if (outcome.batch) record_streams(*outcome.batch, streams);

  schedule_.advance(std::move(*outcome.after));
  follows_pass_ = true;
  if (drawn_) {
    drawn_->steps.pop_front();
    drawn_->from = schedule_.current();
  }
  if (schedule_.current().finished) {
    aimed_ = schedule_.current().next_batch();
    end_pass(pass);
  }
  if (!outcome.batch) std::rethrow_exception(outcome.error);
  const ErrorLog::Verdict verdict =
      outcome.replaced.empty() ? ErrorLog::Verdict() : error_log_.enter(outcome.replaced);
  const std::optional<std::string> starved =
      verdict.refusal ? std::nullopt : count_delivery(*outcome.batch);
  lock.unlock();
  if (starved) warn(*starved);
  for (const std::string& message : verdict.warnings) warn(message);
  if (verdict.refusal) std::rethrow_exception(verdict.refusal);
  return std::move(outcome.batch);
}

bool Session::wait_for_next(std::uint64_t& pass, Deadline deadline) {
  if (pass == kPassOver) return true;
  require_own_process();
  const MutexLock lock(mutex_);
  join_pass(pass);
  return await(pass, deadline) != Arrival::kTimedOut;
}

void Session::abandon(std::uint64_t pass) noexcept {
  if (pass == 0 || pass == kPassOver || origin_.forked()) return;
  const MutexLock lock(mutex_);
  try {
    if (pass == live_pass_) end_pass(pass);
  } catch (const std::exception&) {
    lose_aim();  // It is closed, or the next wait aims again.
  }
}

std::optional<Batch> Session::peek(const std::vector<Stream>& streams) {
  require_own_process();
  const MutexLock lock(mutex_);
  schedule_.require_common_seed();
  if (await(0, {}) == Arrival::kNone) return std::nullopt;
  if (const Outcome& outcome = *ring().front(); outcome.error) {
    if (!uses_up_batch(outcome)) lose_aim();
    std::rethrow_exception(outcome.error);
  }
  // The caller may write to this batch, so the one to deliver is made again.
  std::optional<Batch> batch = ring().pop().batch;
  lose_aim();
  aim();
  if (batch) record_streams(*batch, streams);
  return batch;
}

bool Session::wait_to_peek(Deadline deadline) {
  require_own_process();
  const MutexLock lock(mutex_);
  schedule_.require_common_seed();
  return await(0, deadline) != Arrival::kTimedOut;
}

void Session::join_pass(std::uint64_t& pass) {
  ring();
  if (pass != 0) return;
  schedule_.begin_pass();
  follows_pass_ = false;
  error_log_.begin_epoch();
  const bool is_empty = schedule_.current().finished;
  live_pass_ = is_empty ? 0 : ++passes_;
  pass = is_empty ? kPassOver : live_pass_;
  arrivals_.notify();  // A thread may be waiting in the pass that this one replaces.
}

void Session::end_pass(std::uint64_t& pass) {
  pass = kPassOver;
  live_pass_ = 0;
  follows_pass_ = false;
  if (drawn_) forget_plans();
  aim();
}

Position Session::wanted() const {
  return live_pass_ != 0 ? schedule_.current() : schedule_.upcoming();
}

void Session::aim() {
  if (follows_pass_) return;
  const Position target = wanted().next_batch();
  if (aimed_ == target) return;
  if (draws_on_consumer_) {
    if (!drawn_ || drawn_->from != target) {
      drawn_ = std::make_shared<DrawnSteps>(DrawnSteps{target, schedule_.stream(target)});
    }
    ring().start({});
    for (const Step& step : drawn_->steps) ring().push(step);
  } else {
    ring().start(schedule_.stream(target));
  }
  depth_tuner_.restart();
  aimed_ = target;
}

void Session::lose_aim() {
  aimed_.reset();
  follows_pass_ = false;
}

void Session::forget_plans() {
  lose_aim();
  drawn_.reset();
}

bool Session::draw_step() {
  const std::shared_ptr<DrawnSteps> drawn = drawn_;
  // The count is fixed, since a sampler may share a generator with the trainer.
  const bool has_enough = std::ssize(drawn->steps) > resources_.settings.prefetch;
  if (has_enough || drawn->has_ended || drawn->is_drawing) return false;
  std::optional<Step> step;
  drawn->is_drawing = true;
  const auto end_drawing = [&](Wakeup* waiters) {
    drawn->is_drawing = false;
    waiters->notify();
  };
  const std::unique_ptr<Wakeup, decltype(end_drawing)> on_exit(&arrivals_, end_drawing);
  try {
    const MutexUnlock unlock(mutex_);
    step = drawn->stream.next();
  } catch (const std::exception&) {
    drawn->failure = std::current_exception();
  }
  drawn->has_ended = !step;
  if (step) drawn->steps.push_back(*step);
  if (step && drawn == drawn_) ring().push(std::move(*step));
  return true;
}

Session::Arrival Session::await(std::uint64_t pass, Deadline deadline) {
  if (pass == kPassOver) return Arrival::kNone;
  Gauges& gauges = resources_.gauges;
  while (true) {
    const std::uint64_t seen = arrivals_.count();
    ring();
    if (pass != 0 && pass != live_pass_) {
      throw Error(
          "this iteration was replaced by a newer one, or by load_state_dict(). A loader "
          "serves one at a time; make a second loader for two.");
    }
    if (!follows_pass_) {
      if (wanted().finished) return Arrival::kNone;
      aim();
    }
    if (drawn_ && draw_step()) continue;
    if (drawn_ && drawn_->has_ended && drawn_->steps.empty()) {
      const std::exception_ptr failure = drawn_->failure;
      if (!failure) return Arrival::kNone;
      if (deadline) return Arrival::kReady;  // The call that takes the batch throws it.
      forget_plans();
      std::rethrow_exception(failure);
    }
    // Asked first, so that no batch is handed over ahead of the warnings that making it caused.
    const bool is_ready = ring().front() != nullptr;
    if (gauges.warnings->has_pending()) {
      const MutexUnlock unlock(mutex_);
      gauges.warnings->issue();
      continue;
    }
    if (is_ready) return Arrival::kReady;

    const Clock::time_point start = Clock::now();
    if (deadline && *deadline <= start) return Arrival::kTimedOut;
    {
      const MutexUnlock unlock(mutex_);
      arrivals_.wait(seen, deadline);
    }
    const Clock::time_point end = Clock::now();
    monitor_.count_wait(start, end);
    waited_ += end - start;
    gauges.timeline->add_span("wait for batch", start, 0);
  }
}

std::optional<std::string> Session::count_delivery(const Batch& batch) {
  const Clock::time_point now = Clock::now();
  const double occupancy = ring().occupancy();
  const int slots = depth_tuner_.observe(now, std::exchange(waited_, {}), occupancy == 1);
  if (slots > 0 && !draws_on_consumer_) ring().deepen(slots);
  const std::int64_t samples = std::count(batch.valid().begin(), batch.valid().end(), 1);
  if (!monitor_.count_delivery(now, samples, occupancy)) return std::nullopt;
  const Vitals recent = monitor_.recent();
  return concat("the trainer waits for batches ",
                std::lround(100 * recent.consumer_waiting / recent.elapsed), "% of the time. ",
                gather_stats(resources_, monitor_).advice);
}

Schedule Session::schedule() {
  require_own_process();
  const MutexLock lock(mutex_);
  return schedule_;
}

void Session::set_epoch(std::int64_t epoch) {
  require_open();
  const MutexLock lock(mutex_);
  schedule_.pin(epoch);
  aim();
}

void Session::restore(const LoaderState& state) {
  require_open();
  const MutexLock lock(mutex_);
  const std::uint64_t seed = schedule_.context().seed;
  schedule_.restore(state);
  if (drawn_ || state.seed != seed) forget_plans();
  live_pass_ = 0;
  follows_pass_ = false;
  arrivals_.notify();
  aim();
}

void Session::take_seed(std::uint64_t seed) {
  require_own_process();
  const MutexLock lock(mutex_);
  if (schedule_.take_seed(seed)) forget_plans();
  if (ring_) aim();
}

std::vector<DataError> Session::errors() {
  require_own_process();
  const MutexLock lock(mutex_);
  return error_log_.errors();
}

LoaderStats Session::stats() {
  require_own_process();
  const MutexLock lock(mutex_);
  return gather_stats(resources_, monitor_);
}

void Session::require_own_process() const {
  if (!origin_.forked()) return;
  throw Error(
      "this loader belongs to the parent process: its threads did not survive the fork. Make "
      "the loader in the process that uses it, and start that with the \"spawn\" method.");
}

void Session::require_open() {
  require_own_process();
  const MutexLock lock(mutex_);
  ring();
}

Ring& Session::ring() {
  if (!ring_) throw Error("the loader is closed");
  return *ring_;
}

void Session::close() {
  if (origin_.forked()) return;
  MutexLock closing(closing_mutex_);
  MutexLock lock(mutex_);
  std::unique_ptr<Ring> stopping = std::move(ring_);
  drawn_.reset();
  lock.unlock();
  arrivals_.notify();
  stopping.reset();  // Without the mutex, since it waits for the workers.
  resources_.close();
  closing.unlock();
  resources_.gauges.warnings->issue();
}

}  // namespace feedline::detail
