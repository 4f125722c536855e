#include "runtime/engine.h"

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "device/select.h"
#include "runtime/cpu_budget.h"

namespace feedline {
namespace {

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

bool read_example(const Source& source, std::int64_t attempt, Sample& sample) {
  if (attempt >= source.size()) return false;
  read_sample(source, attempt, sample);
  return true;
}

double seconds(Clock::duration duration) {
  return std::chrono::duration<double>(duration).count();
}

}  // namespace

Engine::Engine(AnySource source, std::vector<AnyOp> ops, const LoaderOptions& options,
               std::int64_t rows, detail::Hooks hooks, ErrorPolicy policy)
    : source_(std::move(source)),
      threads_(choose_threads(options)),
      prefetch_(choose_prefetch(options, threads_)),
      destination_(select_devices(options.device), std::move(hooks.host_allocator)),
      index_(options.seek_index ? std::make_unique<DiskIndex>(options.cache_dir) : nullptr),
      plan_(source_->schema(), std::move(ops), options.layout,
            devices().front().is_cuda() ? name_devices(devices()) : "", index_.get(),
            std::bind_front(read_example, std::cref(*source_))),
      layout_(plan_, destination_, rows, prefetch_),
      reading_{*source_, std::move(hooks.read_guard), std::move(policy)},
      pipeline_(std::make_unique<Pipeline>(Blueprint{reading_, plan_, layout_, destination_},
                                           threads_, prefetch_, arrivals_)) {
  plan_.expect_batches_of(rows);
}

Engine::Lock Engine::lock() {
  if (origin_.forked()) {
    throw Error(
        "this loader belongs to the parent process: its threads did not survive the fork. Make "
        "the loader in the process that uses it, and start that with the \"spawn\" method.");
  }
  return Lock(mutex_);
}

Engine::Lock Engine::lock_open() {
  Lock held = lock();
  pipeline();
  return held;
}

Pipeline& Engine::pipeline() {
  if (!pipeline_) throw Error("the loader is closed");
  return *pipeline_;
}

Engine::Arrival Engine::await(Lock& lock, Deadline deadline,
                              const std::function<bool()>& is_wanted) {
  while (true) {
    const std::uint64_t seen = arrivals_.ticket();
    Pipeline& running = pipeline();
    if (!is_wanted()) return Arrival::kNone;
    if (running.front() != nullptr) return Arrival::kReady;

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

void Engine::count_delivery(const Batch& batch) {
  last_activity_ = Clock::now();
  if (stats_.batches++ == 0) first_delivery_ = last_activity_;
  stats_.samples += std::count(batch.valid().begin(), batch.valid().end(), 1);
}

LoaderStats Engine::stats() {
  const Lock held = lock();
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

std::string Engine::explain() const {
  return concat(threads_, " threads keep ", prefetch_, " batches ahead, for ",
                name_devices(devices()), "\n",
                reading_.guard ? "reading the source takes the GIL\n" : "", plan_.explain());
}

void Engine::trim() {
  lock();
  destination_.trim();
}

void Engine::close() {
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

}  // namespace feedline
