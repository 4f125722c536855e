#include <string>
#include <utility>
#include <vector>

#include "bindings.h"
#include "feedline/cache.h"
#include "feedline/detail/loader_access.h"
#include "interpreter.h"

namespace feedline::python {
namespace {

using detail::LoaderAccess;
using PyLoader = SlowToDestroy<Loader>;

/// An iterator that runs no Python code. After a long training step every cache is cold, and two
/// Python frames would double the cost of next().
class PyEpoch {
 public:
  /// `batch_type` wraps each batch, in its slot `_native`. `owner` is only kept alive.
  PyEpoch(const PyLoader& loader, nb::type_object batch_type, nb::object owner)
      : owner_(std::move(owner)),
        batch_type_(std::move(batch_type)),
        slot_(batch_type_.attr("_native")),
        epoch_(LoaderAccess::epoch(*loader)) {}

  nb::object next() {
    // Python threads may share an iterator, and an Epoch is for one at a time.
    if (busy_) throw Error("another thread is waiting in this iterator. Guard it with a lock.");
    busy_ = true;
    const std::unique_ptr<bool, void (*)(bool*)> done(&busy_, [](bool* busy) { *busy = false; });
    wait_interruptibly([&](std::chrono::nanoseconds timeout) { return epoch_.wait_for(timeout); });
    issue_warnings();  // First, so that one which is raised as an error loses no batch.
    std::optional<Batch> batch = epoch_.next();
    if (!batch) {
      PyErr_SetNone(PyExc_StopIteration);
      return {};
    }
    const nb::object native = nb::cast(std::move(*batch));
    nb::object wrapped =
        nb::steal(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(batch_type_.ptr()), 0));
    if (!wrapped ||
        Py_TYPE(slot_.ptr())->tp_descr_set(slot_.ptr(), wrapped.ptr(), native.ptr()) != 0) {
      throw nb::python_error();
    }
    return wrapped;
  }

  PyObject* owner() const { return owner_.ptr(); }

 private:
  // In this order, the loader is closed by its own destructor, which releases the GIL.
  nb::object owner_;
  nb::type_object batch_type_;
  nb::object slot_;
  Epoch epoch_;
  bool busy_ = false;  // Guarded by the GIL.
};

PyObject* next_batch(PyObject* self) noexcept {
  try {
    return nb::inst_ptr<PyEpoch>(self)->next().release().ptr();
  } catch (...) {
    set_python_error();
    return nullptr;
  }
}

/// Lets Python collect a loader that holds its own iterator.
int visit_references(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (nb::inst_ready(self)) Py_VISIT(nb::inst_ptr<PyEpoch>(self)->owner());
  return 0;
}

PyLoader make_loader(const AnySource& source, const std::vector<AnyOp>& ops,
                     std::int64_t batch_size, const std::string& shuffle, std::uint64_t seed,
                     const std::string& last_batch, std::optional<int> rank,
                     std::optional<int> world_size, std::optional<bool> distributed,
                     const std::vector<std::string>& devices, const std::string& layout,
                     std::optional<int> threads, std::optional<int> prefetch, bool seek_index,
                     const nb::bytes& cache_dir) {
  const LoaderOptions options = {
      batch_size, shuffle, seed,    last_batch, rank,       world_size,       distributed,
      devices,    layout,  threads, prefetch,   seek_index, cache_dir.c_str()};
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
  named["index_hits"] = stats.index_hits;
  named["index_built"] = stats.index_built;
  named["index_unsaved"] = stats.index_unsaved;
  return named;
}

std::vector<std::string> device_names(const PyLoader& loader) {
  std::vector<std::string> names;
  for (const Device device : loader->devices()) names.push_back(device.name());
  return names;
}

nb::tuple describe_cache(const nb::bytes& cache_dir) {
  const CacheUsage usage = cache_usage(cache_dir.c_str());
  return nb::make_tuple(decode(usage.folder.native()), usage.indexed_files, usage.index_bytes,
                        usage.index_limit);
}

}  // namespace

void bind_loader(nb::module_& module) {
  static const PyType_Slot iterator[] = {
      {Py_tp_iter, reinterpret_cast<void*>(PyObject_SelfIter)},
      {Py_tp_iternext, reinterpret_cast<void*>(next_batch)},
      {Py_tp_traverse, reinterpret_cast<void*>(visit_references)},
      {0, nullptr}};
  const nb::class_<PyEpoch> epoch_type(module, "Epoch", nb::type_slots(iterator));
  nb::class_<PyLoader>(module, "Loader")
      .def("size", [](const PyLoader& loader) { return loader->size(); })
      .def("epoch",
           [](const PyLoader& loader, nb::type_object batch_type, nb::object owner) {
             return PyEpoch(loader, std::move(batch_type), std::move(owner));
           })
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
  module.def("cache_usage", describe_cache);
  module.def("clear_cache", [](const nb::bytes& cache_dir) { clear_cache(cache_dir.c_str()); });
}

}  // namespace feedline::python
