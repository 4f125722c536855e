#include "runtime/engine.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/text.h"
#include "device/select.h"
#include "runtime/report.h"

namespace feedline {
namespace {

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

}  // namespace

Engine::Engine(AnySource source, const std::vector<AnyOp>& ops, const LoaderOptions& options,
               std::int64_t rows, detail::Hooks hooks, ErrorPolicy policy)
    : source_(std::move(source)),
      settings_(options, static_cast<bool>(hooks.read_guard)),
      destination_(select_devices(options.device), std::move(hooks.host_allocator)),
      index_(options.seek_index ? std::make_unique<DiskIndex>(options.cache_dir) : nullptr),
      plan_(source_->schema(), ops, options.layout,
            devices().front().is_cuda() ? name_devices(devices()) : "", index_.get(),
            std::bind_front(read_example, std::cref(*source_)), surveyed_samples(*source_)),
      layout_(plan_, destination_, rows, settings_.prefetch),
      read_stage_(*source_, settings_.reads_in_flight, settings_.read_ahead_bytes, gauges_.timeline,
                  gauges_.warnings),
      cache_(settings_.cache_bytes > 0
                 ? std::make_unique<SampleCache>(settings_.cache_bytes, source_->size(), plan_)
                 : nullptr),
      supply_{*source_, std::move(hooks.read_guard), read_stage_, cache_.get(), gauges_},
      policy_(std::move(policy)),
      monitor_([this] { return measure_vitals(supply_); }) {
  plan_.expect_batches_of(rows);
  if (destination_.host_bytes() > settings_.memory_limit) {
    throw DeviceError(concat("the batches to prefetch take ", bytes_text(destination_.host_bytes()),
                             ", and the cgroup leaves this process ",
                             bytes_text(settings_.memory_limit),
                             ". Lower batch_size or prefetch."));
  }
  ring_ = std::make_unique<Ring>(blueprint_, settings_, arrivals_);
}

Engine::~Engine() {
  ring_.reset();
  try {
    gauges_.timeline->stop();
  } catch (const std::exception&) {
    return;  // Only close() can report a trace that was cut short.
  }
}

void Engine::start(std::shared_ptr<detail::PlanStream> plans) {
  pipeline().start(std::move(plans));
  depth_tuner_.restart();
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

Ring& Engine::pipeline() {
  if (!ring_) throw Error("the loader is closed");
  return *ring_;
}

Engine::Arrival Engine::await(Lock& lock, Deadline deadline,
                              const std::function<bool()>& is_wanted) {
  while (true) {
    const std::uint64_t seen = arrivals_.ticket();
    Ring& running = pipeline();
    if (!is_wanted()) return Arrival::kNone;
    // Asked first, so that no batch is handed over ahead of the warnings that making it caused.
    const bool is_ready = running.front() != nullptr;
    if (gauges_.warnings->has_pending()) {
      lock.unlock();
      gauges_.warnings->issue();
      lock.lock();
      continue;
    }
    if (is_ready) return Arrival::kReady;

    const Clock::time_point start = Clock::now();
    if (deadline && *deadline <= start) return Arrival::kTimedOut;
    lock.unlock();
    arrivals_.wait(seen, deadline);
    lock.lock();
    const Clock::time_point end = Clock::now();
    monitor_.count_wait(start, end);
    waited_ += end - start;
    gauges_.timeline->add_span("wait for batch", start, 0);
  }
}

std::optional<std::string> Engine::count_delivery(const Batch& batch) {
  const Clock::time_point now = Clock::now();
  const double occupancy = ring_->occupancy();
  const int slots = depth_tuner_.observe(now, std::exchange(waited_, {}), occupancy == 1);
  if (slots > 0) ring_->deepen(slots);
  const std::int64_t samples = std::count(batch.valid().begin(), batch.valid().end(), 1);
  if (!monitor_.count_delivery(now, samples, occupancy)) return std::nullopt;
  const LoaderStats stats = gather_stats(blueprint_, settings_, monitor_, index_.get());
  const Vitals recent = monitor_.recent();
  return concat("the trainer waits for batches ",
                std::lround(100 * recent.consumer_waiting / recent.elapsed), "% of the time. ",
                stats.advice);
}

LoaderStats Engine::stats() {
  const Lock held = lock();
  return gather_stats(blueprint_, settings_, monitor_, index_.get());
}

std::string Engine::explain() const {
  return concat(
      settings_.tunes_threads ? "up to " : "", settings_.threads, " threads keep ",
      gauges_.depth.load(), " batches ahead, for ", name_devices(devices()), "\n",
      cache_ ? concat("up to ", bytes_text(settings_.cache_bytes), " of samples stay in RAM\n")
             : "",
      supply_.guard ? "reading the source takes the GIL\n" : "", plan_.explain());
}

void Engine::trace(const std::filesystem::path& file) {
  if (file.empty()) {
    lock();
    return gauges_.timeline->stop();
  }
  lock_open();
  gauges_.timeline->start(file);
}

void Engine::trim() {
  lock();
  destination_.trim();
}

void Engine::close() {
  if (origin_.forked()) return;
  Lock closing(closing_mutex_);
  Lock lock(mutex_);
  std::unique_ptr<Ring> pipeline = std::move(ring_);
  lock.unlock();
  arrivals_.notify();
  pipeline.reset();  // Outside the lock, since it waits for the workers.
  destination_.close();
  if (index_) index_->close();
  if (cache_) cache_->clear();
  gauges_.timeline->stop();
  closing.unlock();
  gauges_.warnings->issue();
}

}  // namespace feedline
