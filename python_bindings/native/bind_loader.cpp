#include <string>
#include <utility>
#include <vector>

#include "bindings.h"
#include "feedline/detail/loader_access.h"
#include "interpreter.h"

namespace feedline::python {
namespace {

using detail::LoaderAccess;
using PyLoader = SlowToDestroy<Loader>;

/// Python threads may share an iterator, and an Epoch is for one at a time.
class PyEpoch {
 public:
  explicit PyEpoch(Epoch epoch) : epoch_(std::move(epoch)) {}

  std::optional<Batch> next() {
    if (busy_) throw Error("another thread is waiting in this iterator. Guard it with a lock.");
    busy_ = true;
    const std::unique_ptr<bool, void (*)(bool*)> done(&busy_, [](bool* busy) { *busy = false; });
    wait_interruptibly([&](std::chrono::nanoseconds timeout) { return epoch_.wait_for(timeout); });
    issue_warnings();  // First, so that one which is raised as an error loses no batch.
    return epoch_.next();
  }

 private:
  Epoch epoch_;
  bool busy_ = false;  // Guarded by the GIL.
};

PyLoader make_loader(const AnySource& source, const std::vector<AnyOp>& ops,
                     std::int64_t batch_size, const std::string& shuffle, std::uint64_t seed,
                     const std::string& last_batch, std::optional<int> rank,
                     std::optional<int> world_size, std::optional<bool> distributed,
                     const std::vector<std::string>& devices, const std::string& layout,
                     std::optional<int> threads, std::optional<int> prefetch) {
  const LoaderOptions options = {batch_size,  shuffle, seed,   last_batch, rank,    world_size,
                                 distributed, devices, layout, threads,    prefetch};
  return with_warnings(
      [&] { return PyLoader(without_gil([&] { return Loader(source, ops, options); })); });
}

std::optional<Batch> peek(const PyLoader& loader) {
  wait_interruptibly([&](std::chrono::nanoseconds timeout) {
    return LoaderAccess::wait_to_peek(*loader, timeout);
  });
  return LoaderAccess::peek(*loader);
}

nb::dict stats(const PyLoader& loader) {
  const LoaderStats stats = loader->stats();
  nb::dict named;
  named["samples"] = stats.samples;
  named["batches"] = stats.batches;
  named["wait_seconds"] = stats.wait_seconds;
  named["wait_share"] = stats.wait_share;
  named["host_bytes"] = stats.host_bytes;
  named["device_bytes"] = stats.device_bytes;
  named["threads"] = stats.threads;
  named["prefetch"] = stats.prefetch;
  return named;
}

std::vector<std::string> device_names(const PyLoader& loader) {
  std::vector<std::string> names;
  for (const Device device : loader->devices()) names.push_back(device.name());
  return names;
}

}  // namespace

void bind_loader(nb::module_& module) {
  nb::class_<PyEpoch>(module, "Epoch").def("next", &PyEpoch::next);
  nb::class_<PyLoader>(module, "Loader")
      .def("size", [](const PyLoader& loader) { return loader->size(); })
      .def("epoch", [](const PyLoader& loader) { return PyEpoch(LoaderAccess::epoch(*loader)); })
      .def("peek", peek)
      .def("set_epoch",
           [](const PyLoader& loader, std::int64_t epoch) { loader->set_epoch(epoch); })
      .def("save", [](const PyLoader& loader) { return loader->state_dict().to_json(); })
      .def("restore",
           [](const PyLoader& loader, std::string_view json) {
             loader->load_state_dict(LoaderState::from_json(json));
           })
      .def("stats", stats)
      .def("explain", [](const PyLoader& loader) { return loader->explain(); })
      .def("devices", device_names)
      .def("trim", [](const PyLoader& loader) { without_gil([&] { loader->trim(); }); })
      .def("close", [](const PyLoader& loader) { without_gil([&] { loader->close(); }); });
  module.def("loader", make_loader);
}

}  // namespace feedline::python
