#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "feedline/cache.h"
#include "feedline/detail/deal.h"
#include "feedline/detail/loader_access.h"
#include "running.h"

namespace feedline::python {
namespace {

using detail::LoaderAccess;

using RankOptions = std::tuple<std::optional<int>, std::optional<int>, std::optional<bool>>;

PyLoader make_loader(const AnySource& source, bool source_takes_gil, const std::vector<AnyOp>& ops,
                     std::int64_t batch_size, const std::string& shuffle, std::uint64_t seed,
                     bool is_seed_given, const nb::bytes& weights, const std::string& last_batch,
                     const std::string& on_error, std::optional<std::int64_t> max_errors,
                     const nb::dict& engine, const RankOptions& ranks) {
  LoaderOptions options = to_options(batch_size, engine);
  options.shuffle = shuffle;
  if (is_seed_given) options.seed = seed;
  options.weights.resize(weights.size() / sizeof(double));
  std::copy_n(weights.c_str(), options.weights.size() * sizeof(double),
              reinterpret_cast<char*>(options.weights.data()));
  options.last_batch = last_batch;
  std::tie(options.rank, options.world_size, options.distributed) = ranks;
  options.on_error = on_error;
  options.max_errors = max_errors;
  return PyLoader::start([&] {
    return LoaderAccess::make(source, ops, options, {.read_guard = read_guard(source_takes_gil)},
                              seed);
  });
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
                        usage.remote_limit);
}

}  // namespace

void bind_loader(nb::module_& module) {
  nb::class_<PyLoader> type(module, "Loader");
  bind_running(type);
  type.def("size", [](const PyLoader& loader) { return loader->size(); })
      .def("peek", peek)
      .def("set_epoch",
           [](const PyLoader& loader, std::int64_t epoch) { loader->set_epoch(epoch); })
      .def("next_epoch", [](const PyLoader& loader) { return loader->next_epoch(); })
      .def("save", [](const PyLoader& loader) { return loader->state_dict().to_json(); })
      .def("restore",
           [](const PyLoader& loader, std::string_view json) {
             loader->load_state_dict(LoaderState::from_json(json));
           })
      .def("take_seed", [](const PyLoader& loader,
                           std::uint64_t seed) { LoaderAccess::take_seed(*loader, seed); })
      .def("sharding", [](const PyLoader& loader) { return LoaderAccess::sharding(*loader); })
      .def("errors", errors)
      .def("trace",
           [](const PyLoader& loader, const nb::bytes& file) { loader->trace(file.c_str()); })
      .def("stop_trace", [](const PyLoader& loader) { without_gil([&] { loader->stop_trace(); }); })
      .def("trim", [](const PyLoader& loader) { without_gil([&] { loader->trim(); }); });
  module.def("loader", make_loader);
  bind_epoch(module);
  bind_feed(module);
  module.def("select_device", [](const std::vector<std::string>& names) {
    return without_gil([&] { return LoaderAccess::select_device(names).name(); });
  });
  module.def("set_process_group", LoaderAccess::set_process_group);
  module.def("deal", [](std::int64_t left, std::int64_t batch_size, int rank, int world_size) {
    const detail::Deal deal = detail::deal(left, batch_size, rank, world_size);
    return std::tuple(deal.first, deal.rows, deal.taken);
  });
  module.def("derive_key", derive_key);
  module.def("cache_usage", describe_cache);
  module.def("clear_cache", [](const nb::bytes& cache_dir) { clear_cache(cache_dir.c_str()); });
}

}  // namespace feedline::python
