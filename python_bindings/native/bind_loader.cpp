#include <nanobind/stl/map.h>

#include <algorithm>
#include <bit>
#include <future>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "feedline/cache.h"
#include "feedline/detail/loader_access.h"
#include "feedline/detail/mutex.h"
#include "loader.h"
#include "sampling.h"

namespace feedline::python {

/// Buffers from an allocator in Python. Each that our threads take is replaced on the consumer's
/// thread, so that after the first batches they find one waiting, and need no GIL.
class BufferStock {
 public:
  /// `allocate` gives an owner and an address for a number of bytes.
  explicit BufferStock(Callback allocate) : allocate_(std::move(allocate)) {}

  detail::Buffer take(std::size_t bytes) {
    // Few sizes keep the stock small, and PyTorch's pinned allocator rounds like this anyway.
    const std::size_t size = std::bit_ceil(std::max(bytes, detail::kAlignment));
    MutexLock lock(mutex_);
    taken_.push_back(size);
    if (auto found = stock_.extract(size)) return std::move(found.mapped());
    lock.unlock();
    return allocate(size);
  }

  void refill() {
    MutexLock lock(mutex_);
    for (const std::size_t size : std::exchange(taken_, {})) {
      lock.unlock();
      detail::Buffer buffer = allocate(size);
      lock.lock();
      stock_.emplace(size, std::move(buffer));
    }
  }

 private:
  detail::Buffer allocate(std::size_t size) const {
    const GilHold gil;
    try {
      auto [owner, address] = nb::cast<std::tuple<nb::object, std::uintptr_t>>(allocate_(size));
      return {share(std::move(owner)), to_pointer<std::byte*>(address)};
    } catch (const DataError& error) {
      throw DeviceError("a batch's memory could not be allocated: " + error.cause());
    }
  }

  Callback allocate_;
  Mutex mutex_;
  std::multimap<std::size_t, detail::Buffer> stock_ GUARDED_BY(mutex_);
  std::vector<std::size_t> taken_ GUARDED_BY(mutex_);
};

PyLoader::~PyLoader() {
  if (loader_) stop_threads([loader = std::move(loader_)] {}, StopWait::kBrief);
}

void PyLoader::close() const {
  // The closing may run on a thread of its own, and outlast this call.
  const auto closed = std::make_shared<std::promise<std::vector<std::string>>>();
  std::future<std::vector<std::string>> warnings = closed->get_future();
  auto stop = [loader = loader_, closed] {
    loader->close();
    closed->set_value(take_warnings());
  };
  stop_threads(std::move(stop), StopWait::kUntilCtrlC);
  if (warnings.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
    issue_warnings(warnings.get());
  }
}

void PyLoader::refill_stock() const {
  if (const std::shared_ptr<BufferStock> stock = stock_.lock()) stock->refill();
}

namespace {

using detail::LoaderAccess;

PyLoader make_loader(const AnySource& source, const std::vector<AnyOp>& ops, const nb::dict& given,
                     const RankOptions& ranks) {
  const auto count = [&](const char* name) { return nb::cast<std::optional<int>>(given[name]); };
  const auto text = [&](const char* name) { return nb::cast<std::string>(given[name]); };
  LoaderOptions options = order_options(given, ranks);
  options.device = nb::cast<std::vector<std::string>>(given["device"]);
  options.layout = text("layout");
  options.threads = count("threads");
  options.prefetch = count("prefetch");
  options.on_error = text("on_error");
  options.max_errors = nb::cast<std::optional<std::int64_t>>(given["max_errors"]);
  options.cache = text("cache");
  options.reads_in_flight = count("reads_in_flight");
  options.read_ahead = text("read_ahead");
  options.seek_index = nb::cast<bool>(given["seek_index"]);
  options.cache_dir = nb::cast<nb::bytes>(given["cache_dir"]).c_str();

  detail::Allocator allocator;
  std::shared_ptr<BufferStock> stock;
  if (!given["allocate"].is_none()) {
    stock = std::make_shared<BufferStock>(Callback(given["allocate"]));
    allocator = std::bind_front(&BufferStock::take, stock);
  }
  const auto seed = nb::cast<std::uint64_t>(given["seed"]);
  const int workers = nb::cast<int>(given["workers"]);
  const auto make = [&] {
    return std::make_shared<Loader>(
        LoaderAccess::make(source, ops, options, allocator, seed, workers));
  };
  return with_warnings([&] { return PyLoader(without_gil(make), stock); });
}

nb::dict to_dict(const LoaderStats& stats) {
  nb::dict named;
  named["samples"] = stats.samples;
  named["batches"] = stats.batches;
  named["wait_seconds"] = stats.wait_seconds;
  named["wait_share"] = stats.wait_share;
  named["bottleneck"] = stats.bottleneck.name();
  named["advice"] = decode(stats.advice);
  named["stage_seconds"] = stats.stage_seconds;
  named["op_seconds"] = stats.op_seconds;
  named["threads"] = stats.threads;
  named["active_threads"] = stats.active_threads;
  named["prefetch"] = stats.prefetch;
  named["ring_occupancy"] = stats.ring_occupancy;
  named["host_bytes"] = stats.host_bytes;
  named["device_bytes"] = stats.device_bytes;
  named["reads_in_flight"] = stats.reads_in_flight;
  named["read_latency_seconds"] = stats.read_latency_seconds;
  named["read_ahead_bytes"] = stats.read_ahead_bytes;
  named["cache_hit_rate"] = stats.cache_hit_rate;
  named["cache_bytes"] = stats.cache_bytes;
  named["cache_holds_pixels"] = stats.cache_holds_pixels;
  named["disk_cache_hit_rate"] = stats.disk_cache_hit_rate;
  named["index_hit_rate"] = stats.index_hit_rate;
  named["index_hits"] = stats.index_hits;
  named["index_built"] = stats.index_built;
  named["index_unsaved"] = stats.index_unsaved;
  return named;
}

std::optional<Batch> peek(const PyLoader& loader) {
  wait_for_batch([&](std::chrono::nanoseconds timeout) {
    return LoaderAccess::wait_to_peek(*loader, timeout);
  });
  return LoaderAccess::peek(*loader);
}

nb::list errors(const PyLoader& loader) {
  nb::list listed;
  for (const DataError& error : loader->errors()) listed.append(to_exception(error));
  return listed;
}

nb::tuple describe_cache(const nb::bytes& cache_dir) {
  const CacheUsage usage = cache_usage(cache_dir.c_str());
  return nb::make_tuple(decode(usage.folder.native()), usage.indexed_files, usage.index_bytes,
                        usage.index_limit, usage.indexed_shards, usage.shard_index_bytes,
                        usage.unpacked_bytes, usage.unpacked_limit, usage.remote_bytes,
                        usage.remote_limit, usage.image_size_bytes);
}

}  // namespace

void bind_loader(nb::module_& module) {
  nb::class_<PyLoader> type(module, "Loader");
  bind_schedule_queries(type,
                        [](const PyLoader& loader) { return LoaderAccess::schedule(*loader); });
  type.def("peek", peek)
      .def("set_epoch",
           [](const PyLoader& loader, std::int64_t epoch) { loader->set_epoch(epoch); })
      .def("restore",
           [](const PyLoader& loader, std::string_view json) {
             loader->load_state_dict(LoaderState::from_json(json));
           })
      .def("take_seed", [](const PyLoader& loader,
                           std::uint64_t seed) { LoaderAccess::take_seed(*loader, seed); })
      .def("stats", [](const PyLoader& loader) { return to_dict(loader->stats()); })
      .def("explain",
           [](const PyLoader& loader) { return without_gil([&] { return loader->explain(); }); })
      .def("devices",
           [](const PyLoader& loader) {
             std::vector<std::string> names;
             for (const Device device : loader->devices()) names.push_back(device.name());
             return names;
           })
      .def("close", &PyLoader::close)
      .def("errors", errors)
      .def("trace",
           [](const PyLoader& loader, const nb::bytes& file) { loader->trace(file.c_str()); })
      .def("stop_trace", [](const PyLoader& loader) { without_gil([&] { loader->stop_trace(); }); })
      .def("trim", [](const PyLoader& loader) { without_gil([&] { loader->trim(); }); });
  module.def("loader", make_loader);
  bind_epoch(module);
  module.def("select_device", [](const std::vector<std::string>& names) {
    return without_gil([&] { return LoaderAccess::select_device(names).name(); });
  });
  module.def("cache_usage", describe_cache);
  module.def("clear_cache", [](const nb::bytes& cache_dir) { clear_cache(cache_dir.c_str()); });
}

}  // namespace feedline::python
