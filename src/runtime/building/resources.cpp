#include "runtime/building/resources.h"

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

BatchLayout::BatchLayout(const Pipeline& pipeline, Destination& destination,
                         std::int64_t batch_size, int prefetch) {
  detail::BatchFields named;
  for (const Output& output : pipeline.batch_outputs()) {
    const Field& field = output.field;
    named.names.push_back(field.name);
    named.kinds.push_back(field.kind);
    columns.push_back({output, destination, destination.add_column()});
    output.make_column(columns.back())->allocate_ring(batch_size, prefetch);
    if (output.has_fixed_shape()) {
      fixed_bytes += bytes_of(field.dtype, with_rows(batch_size, field.shape));
    }
  }
  fields = std::make_shared<detail::BatchFields>(std::move(named));
}

Resources::Resources(AnySource given, const std::vector<AnyOp>& ops, const LoaderOptions& options,
                     std::int64_t rows, detail::Allocator host_allocator,
                     SamplePolicy sample_policy, int processes)
    : source(std::move(given)),
      settings(options, source->traits().takes_gil() && !source->traits().is_slow),
      destination(select_devices(options.device), std::move(host_allocator)),
      index(options.seek_index ? std::make_unique<DiskIndex>(options.cache_dir) : nullptr),
      pipeline(source->schema(), ops, options.layout,
               destination.devices().front().is_cuda() ? name_devices(destination.devices()) : "",
               index.get(), std::bind_front(read_example, std::cref(*source)),
               surveyed_samples(*source)),
      layout(pipeline, destination, rows, settings.prefetch),
      cache(settings.cache_bytes > 0
                ? std::make_unique<SampleCache>(settings.cache_bytes, source->size(), pipeline)
                : nullptr),
      reader(*source, settings.reads_in_flight, settings.read_ahead_bytes, cache.get(), gauges),
      policy(std::move(sample_policy)),
      python_workers(processes) {
  pipeline.expect_batches_of(rows);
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
  std::string python;
  if (reader.takes_gil()) {
    python = python_workers > 0 ? "the source is read in worker processes\n"
                                : "reading the source takes the GIL\n";
  }
  return concat(
      settings.tunes_threads ? "up to " : "", settings.threads, " threads keep ",
      gauges.depth.load(), " batches ahead, for ", name_devices(destination.devices()), "\n",
      cache ? concat("up to ", bytes_text(settings.cache_bytes), " of samples stay in RAM\n") : "",
      python_workers > 0 ? concat("Python code runs with workers=", python_workers, "\n") : "",
      python, pipeline.explain());
}

void Resources::close() {
  destination.close();
  if (index) index->close();
  if (cache) cache->clear();
  gauges.timeline->stop();
}

}  // namespace feedline
