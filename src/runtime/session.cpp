#include "runtime/session.h"

#include <functional>
#include <limits>
#include <utility>

#include "core/failures.h"
#include "core/text.h"

namespace feedline::detail {
namespace {

constexpr std::uint64_t kPassOver = std::numeric_limits<std::uint64_t>::max();
constexpr const char* kAdviceWithoutStandIn =
    "No good sample was found to take its place: check the data and the ops.";
constexpr const char* kAdviceToReplace =
    "Pass on_error=\"replace\" to go on without it, or run `feedline check` on the data to list "
    "every bad file.";

void record_streams(const Batch& batch, const std::vector<Stream>& streams) {
  if (streams.empty()) return;
  const std::vector<Batch> parts = batch.parts();
  for (std::size_t part = 0; part < parts.size(); ++part) parts[part].record_stream(streams[part]);
}

bool consumes_batch(const std::exception_ptr& error) {
  return holds<DataError>(error) && !holds<StorageError>(error);
}

ErrorPolicy policy_for(OnError on_error, const Order& order) {
  if (on_error == OnError::kRaise) return {{}, kAdviceToReplace};
  return {std::bind_front(&Order::stand_in, &order), kAdviceWithoutStandIn};
}

}  // namespace

Session::Session(AnySource source, const std::vector<AnyOp>& ops, const LoaderOptions& options,
                 Hooks hooks, std::optional<std::uint64_t> drawn_seed)
    : order_(source->size(), source->fingerprint(), options, drawn_seed),
      progress_(order_),
      error_log_(options, order_.samples_per_rank()),
      engine_(std::move(source), ops, options, order_.largest_batch(), std::move(hooks),
              policy_for(options.on_error, order_)) {
  aim();
}

std::optional<Batch> Session::next(std::uint64_t& ticket, const std::vector<Stream>& streams) {
  Lock lock = join_pass(ticket);
  if (await(lock, ticket, {}) == Arrival::kNone) return std::nullopt;

  // Until the position moves, a failure loses nothing: the next call makes the batch again.
  aimed_.reset();
  Outcome outcome = engine_.pipeline().pop();
  if (outcome.error && !consumes_batch(outcome.error)) std::rethrow_exception(outcome.error);
  if (outcome.batch) record_streams(*outcome.batch, streams);

  progress_.deliver_batch();
  aimed_ = order_.next_batch(progress_.current());
  if (order_.finished(progress_.current())) {
    ticket = kPassOver;
    live_pass_ = 0;
    aim();
  }
  if (!outcome.batch) std::rethrow_exception(outcome.error);
  const ErrorLog::Verdict verdict =
      outcome.replaced.empty() ? ErrorLog::Verdict() : error_log_.enter(outcome.replaced);
  const std::optional<std::string> starved =
      verdict.refusal ? std::nullopt : engine_.count_delivery(*outcome.batch);
  lock.unlock();
  if (starved) warn(*starved);
  for (const std::string& message : verdict.warnings) warn(message);
  if (verdict.refusal) std::rethrow_exception(verdict.refusal);
  return std::move(outcome.batch);
}

bool Session::wait_for_next(std::uint64_t& ticket, Deadline deadline) {
  Lock lock = join_pass(ticket);
  return await(lock, ticket, deadline) != Arrival::kTimedOut;
}

void Session::abandon(std::uint64_t ticket) noexcept {
  if (ticket == 0 || ticket == kPassOver || engine_.forked()) return;
  const Lock lock = engine_.lock();
  if (ticket != live_pass_) return;
  live_pass_ = 0;
  try {
    if (engine_.is_open()) aim();
  } catch (const std::bad_alloc&) {
    aimed_.reset();  // The next wait aims again.
  }
}

std::optional<Batch> Session::peek(const std::vector<Stream>& streams) {
  Lock lock = engine_.lock_open();
  order_.require_common_seed();
  if (await(lock, 0, {}) == Arrival::kNone) return std::nullopt;
  if (const std::exception_ptr error = engine_.pipeline().front()->error) {
    if (!consumes_batch(error)) aimed_.reset();
    std::rethrow_exception(error);
  }
  // The caller may write to this batch, so the one to deliver is made again.
  std::optional<Batch> batch = engine_.pipeline().pop().batch;
  aimed_.reset();
  aim();
  if (batch) record_streams(*batch, streams);
  return batch;
}

bool Session::wait_to_peek(Deadline deadline) {
  Lock lock = engine_.lock_open();
  order_.require_common_seed();
  return await(lock, 0, deadline) != Arrival::kTimedOut;
}

Session::Lock Session::join_pass(std::uint64_t& ticket) {
  if (ticket == kPassOver) return {};
  Lock lock = engine_.lock_open();
  if (ticket != 0) return lock;

  order_.require_common_seed();
  if (order_.ranks().world_size > 1 && order_.is_shuffled() && progress_.skips_unpinned()) {
    throw ConfigError(
        "an epoch was abandoned, and without a process group there is no telling whether every "
        "rank did so. If not, they would read the same samples. Call set_epoch() before each "
        "epoch.");
  }
  progress_.begin_pass();
  error_log_.begin_epoch();
  const bool is_empty = order_.finished(progress_.current());
  live_pass_ = is_empty ? 0 : ++passes_;
  ticket = is_empty ? kPassOver : live_pass_;
  engine_.wake_waiters();  // A thread may be waiting in the pass that this one replaces.
  return lock;
}

void Session::aim() {
  const Position target = order_.next_batch(wanted());
  if (aimed_ == target) return;
  engine_.start(order_.stream(target));
  aimed_ = target;
}

Session::Arrival Session::await(Lock& lock, std::uint64_t ticket, Deadline deadline) {
  if (ticket == kPassOver) return Arrival::kNone;
  return engine_.await(lock, deadline, [&] {
    if (ticket != 0 && ticket != live_pass_) {
      throw Error(
          "this iteration was replaced by a newer one, or by load_state_dict(). A loader "
          "serves one at a time; make a second loader for two.");
    }
    if (order_.finished(wanted())) return false;
    aim();
    return true;
  });
}

void Session::set_epoch(std::int64_t epoch) {
  const Lock lock = engine_.lock_open();
  progress_.pin(epoch);
  aim();
}

std::int64_t Session::next_epoch() {
  const Lock lock = engine_.lock();
  return progress_.upcoming().epoch;
}

LoaderState Session::save() {
  const Lock lock = engine_.lock();
  order_.require_common_seed();
  return order_.save(progress_.to_save());
}

void Session::restore(const LoaderState& state) {
  const Lock lock = engine_.lock_open();
  progress_.restore(order_.restore(state));
  if (order_.take_seed(state.seed)) aimed_.reset();
  live_pass_ = 0;
  engine_.wake_waiters();
  aim();
}

void Session::take_seed(std::uint64_t seed) {
  const Lock lock = engine_.lock();
  if (order_.take_seed(seed)) aimed_.reset();
  if (engine_.is_open()) aim();
}

std::vector<DataError> Session::errors() {
  const Lock lock = engine_.lock();
  return error_log_.errors();
}

std::string Session::explain() {
  Lock lock = engine_.lock();
  const std::string order = order_.describe();
  lock.unlock();
  return concat(order, "\n", engine_.explain());
}

}  // namespace feedline::detail
