#include "runtime/resources.h"

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "device/select.h"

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

Resources::Resources(AnySource given, const std::vector<AnyOp>& ops, const LoaderOptions& options,
                     std::int64_t rows, detail::Hooks hooks, ErrorPolicy error_policy)
    : source(std::move(given)),
      settings(options, static_cast<bool>(hooks.read_guard)),
      destination(select_devices(options.device), std::move(hooks.host_allocator)),
      index(options.seek_index ? std::make_unique<DiskIndex>(options.cache_dir) : nullptr),
      plan(source->schema(), ops, options.layout,
           destination.devices().front().is_cuda() ? name_devices(destination.devices()) : "",
           index.get(), std::bind_front(read_example, std::cref(*source)),
           surveyed_samples(*source)),
      layout(plan, destination, rows, settings.prefetch),
      read_stage(*source, settings.reads_in_flight, settings.read_ahead_bytes, gauges.timeline,
                 gauges.warnings),
      cache(settings.cache_bytes > 0
                ? std::make_unique<SampleCache>(settings.cache_bytes, source->size(), plan)
                : nullptr),
      supply{*source, std::move(hooks.read_guard), read_stage, cache.get(), gauges},
      policy(std::move(error_policy)) {
  plan.expect_batches_of(rows);
  if (destination.host_bytes() > settings.memory_limit) {
    throw DeviceError(concat("the batches to prefetch take ", bytes_text(destination.host_bytes()),
                             ", and the cgroup leaves this process ",
                             bytes_text(settings.memory_limit), ". Lower batch_size or prefetch."));
  }
}

Resources::~Resources() {
  try {
    gauges.timeline->stop();
  } catch (const std::exception&) {
    return;  // Only close() can report a trace that was cut short.
  }
}

std::string Resources::explain() const {
  return concat(
      settings.tunes_threads ? "up to " : "", settings.threads, " threads keep ",
      gauges.depth.load(), " batches ahead, for ", name_devices(destination.devices()), "\n",
      cache ? concat("up to ", bytes_text(settings.cache_bytes), " of samples stay in RAM\n") : "",
      supply.guard ? "reading the source takes the GIL\n" : "", plan.explain());
}

void Resources::close() {
  destination.close();
  if (index) index->close();
  if (cache) cache->clear();
  gauges.timeline->stop();
}

}  // namespace feedline
