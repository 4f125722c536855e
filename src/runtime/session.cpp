#include "runtime/session.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/text.h"
#include "device/select.h"
#include "runtime/cpu_budget.h"

namespace feedline::detail {
namespace {

constexpr std::uint64_t kPassOver = std::numeric_limits<std::uint64_t>::max();
constexpr int kMaxThreads = 1024;
constexpr int kMaxPrefetch = 4096;

int checked_count(const char* option, int count, int most) {
  if (count >= 1 && count <= most) return count;
  throw ConfigError(concat(option, " must be from 1 to ", most, ", or left out, not ", count));
}

int choose_threads(const LoaderOptions& options) {
  if (options.threads) return checked_count("threads", *options.threads, kMaxThreads);
  return std::min(thread_budget(read_cpu_limits()), kMaxThreads);
}

/// One batch ready, one being finished and one being started; more if few rows would leave
/// threads idle behind a slow sample.
int choose_prefetch(const LoaderOptions& options, int threads) {
  if (options.prefetch) return checked_count("prefetch", *options.prefetch, kMaxPrefetch);
  return 3 + static_cast<int>(2 * std::int64_t{threads} / options.batch_size);
}

std::string name_devices(const std::vector<Device>& devices) {
  std::vector<std::string> names(devices.size());
  std::transform(devices.begin(), devices.end(), names.begin(), std::mem_fn(&Device::name));
  return join(names);
}

void record_streams(const Batch& batch, const std::vector<Stream>& streams) {
  if (streams.empty()) return;
  const std::vector<Batch> parts = batch.parts();
  for (std::size_t part = 0; part < parts.size(); ++part) parts[part].record_stream(streams[part]);
}

bool is_data_error(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const DataError&) {
    return true;
  } catch (...) {
    return false;
  }
}

double seconds(Clock::duration duration) {
  return std::chrono::duration<double>(duration).count();
}

}  // namespace

Session::Session(AnySource source, std::vector<AnyOp> ops, const LoaderOptions& options,
                 Allocator host_allocator)
    : source_(std::move(source)),
      order_(source_->size(), source_->fingerprint(), options),
      threads_(choose_threads(options)),
      prefetch_(choose_prefetch(options, threads_)),
      destination_(select_devices(options.device), std::move(host_allocator)),
      index_(options.seek_index ? std::make_unique<DiskIndex>(options.cache_dir) : nullptr),
      plan_(source_->schema(), std::move(ops), options.layout,
            devices().front().is_cuda() ? name_devices(devices()) : "", index_.get()),
      layout_(plan_, destination_, order_.largest_batch(), prefetch_),
      progress_(order_),
      pipeline_(std::make_unique<Pipeline>(Blueprint{*source_, plan_, layout_, destination_},
                                           threads_, prefetch_, arrivals_)) {
  aim();
}

std::optional<Batch> Session::next(std::uint64_t& ticket, const std::vector<Stream>& streams) {
  Lock lock = join_pass(ticket);
  if (await(lock, ticket, {}) == Arrival::kNone) return std::nullopt;

  // Until the position moves, a failure loses nothing: the next call makes the batch again.
  aimed_.reset();
  Outcome outcome = pipeline_->pop();
  if (outcome.error && !is_data_error(outcome.error)) std::rethrow_exception(outcome.error);
  if (outcome.batch) record_streams(*outcome.batch, streams);

  progress_.deliver_batch();
  aimed_ = order_.next_batch(progress_.current());
  if (order_.finished(progress_.current())) {
    ticket = kPassOver;
    live_pass_ = 0;
    aim();
  }
  if (!outcome.batch) std::rethrow_exception(outcome.error);
  count_delivery(*outcome.batch);
  return std::move(outcome.batch);
}

bool Session::wait_for_next(std::uint64_t& ticket, Deadline deadline) {
  Lock lock = join_pass(ticket);
  return await(lock, ticket, deadline) != Arrival::kTimedOut;
}

void Session::abandon(std::uint64_t ticket) noexcept {
  if (ticket == 0 || ticket == kPassOver || origin_.forked()) return;
  const Lock lock(mutex_);
  if (ticket != live_pass_) return;
  live_pass_ = 0;
  try {
    if (pipeline_) aim();
  } catch (const std::bad_alloc&) {
    aimed_.reset();  // The next wait aims again.
  }
}

std::optional<Batch> Session::peek(const std::vector<Stream>& streams) {
  Lock lock = lock_open();
  if (await(lock, 0, {}) == Arrival::kNone) return std::nullopt;
  const Outcome& outcome = *pipeline_->front();
  if (!outcome.batch) {
    if (!is_data_error(outcome.error)) aimed_.reset();
    std::rethrow_exception(outcome.error);
  }
  record_streams(*outcome.batch, streams);
  return outcome.batch;
}

bool Session::wait_to_peek(Deadline deadline) {
  Lock lock = lock_open();
  return await(lock, 0, deadline) != Arrival::kTimedOut;
}

Session::Lock Session::lock_in_this_process() {
  if (origin_.forked()) {
    throw Error(
        "this loader belongs to the parent process: its threads did not survive the fork. Make "
        "the loader in the process that uses it, and start that with the \"spawn\" method.");
  }
  return Lock(mutex_);
}

Session::Lock Session::lock_open() {
  Lock lock = lock_in_this_process();
  if (!pipeline_) throw Error("the loader is closed");
  return lock;
}

Session::Lock Session::join_pass(std::uint64_t& ticket) {
  if (ticket == kPassOver) return {};
  Lock lock = lock_open();
  if (ticket != 0) return lock;

  const bool may_have_parted = order_.ranks().world_size > 1 && progress_.skips_unpinned();
  progress_.begin_pass();
  const bool is_empty = order_.finished(progress_.current());
  live_pass_ = is_empty ? 0 : ++passes_;
  ticket = is_empty ? kPassOver : live_pass_;
  arrivals_.notify();  // A thread may be waiting in the pass that this one replaces.
  if (may_have_parted) {
    lock.unlock();
    warn(
        "an epoch was abandoned, and the next began without set_epoch(). If only some ranks did "
        "so, they now differ on the epoch. Call set_epoch() before each one.");
    lock.lock();
  }
  return lock;
}

void Session::aim() {
  const Position target = order_.next_batch(wanted());
  if (aimed_ == target) return;
  pipeline_->start(order_.stream(target));
  aimed_ = target;
}

Session::Arrival Session::await(Lock& lock, std::uint64_t ticket, Deadline deadline) {
  if (ticket == kPassOver) return Arrival::kNone;
  while (true) {
    const std::uint64_t seen = arrivals_.ticket();
    if (!pipeline_) throw Error("the loader is closed");
    if (ticket != 0 && ticket != live_pass_) {
      throw Error(
          "this iteration was replaced by a newer one, or by load_state_dict(). A loader "
          "serves one at a time; make a second loader for two.");
    }
    if (order_.finished(wanted())) return Arrival::kNone;
    aim();
    if (pipeline_->front() != nullptr) return Arrival::kReady;

    const Clock::time_point start = Clock::now();
    if (deadline && *deadline <= start) return Arrival::kTimedOut;
    lock.unlock();
    arrivals_.wait(seen, deadline);
    lock.lock();
    if (stats_.batches > 0) {
      last_activity_ = Clock::now();
      stats_.wait_seconds += seconds(last_activity_ - start);
    }
  }
}

void Session::count_delivery(const Batch& batch) {
  last_activity_ = Clock::now();
  if (stats_.batches++ == 0) first_delivery_ = last_activity_;
  stats_.samples += std::count(batch.valid().begin(), batch.valid().end(), 1);
}

void Session::set_epoch(std::int64_t epoch) {
  const Lock lock = lock_open();
  progress_.pin(epoch);
  aim();
}

LoaderState Session::save() {
  const Lock lock = lock_in_this_process();
  return order_.save(progress_.to_save());
}

void Session::restore(const LoaderState& state) {
  const Lock lock = lock_open();
  progress_.restore(order_.restore(state));
  live_pass_ = 0;
  arrivals_.notify();
  aim();
}

LoaderStats Session::stats() {
  const Lock lock = lock_in_this_process();
  LoaderStats stats = stats_;
  const double elapsed = seconds(last_activity_ - first_delivery_);
  stats.wait_share = elapsed > 0 ? std::min(1.0, stats.wait_seconds / elapsed) : 0;
  stats.host_bytes = destination_.host_bytes();
  stats.device_bytes = destination_.device_bytes();
  stats.threads = threads_;
  stats.prefetch = prefetch_;
  if (index_) {
    stats.index_hits = index_->hits();
    stats.index_built = index_->built();
    stats.index_unsaved = index_->unsaved();
  }
  return stats;
}

std::string Session::explain() const {
  return concat(order_.describe(), "\n", threads_, " threads keep ", prefetch_,
                " batches ahead, for ", name_devices(devices()), "\n", plan_.explain());
}

void Session::check_usable() {
  lock_open();
}

void Session::trim() {
  lock_in_this_process();
  destination_.trim();
}

void Session::close() {
  if (origin_.forked()) return;
  const std::lock_guard closing(closing_mutex_);
  Lock lock(mutex_);
  std::unique_ptr<Pipeline> pipeline = std::move(pipeline_);
  lock.unlock();
  arrivals_.notify();
  pipeline.reset();  // Outside the lock, since it waits for the workers.
  destination_.close();
  if (index_) index_->close();
}

}  // namespace feedline::detail
