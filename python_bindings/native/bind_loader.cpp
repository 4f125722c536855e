#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "feedline/cache.h"
#include "feedline/detail/loader_access.h"
#include "running.h"

namespace feedline::python {
namespace {

using detail::LoaderAccess;
using PyLoader = Running<Loader>;

void set_slot(nb::handle slot, nb::handle instance, nb::handle value) {
  if (Py_TYPE(slot.ptr())->tp_descr_set(slot.ptr(), instance.ptr(), value.ptr()) != 0) {
    throw nb::python_error();
  }
}

/// An iterator that runs no Python code. After a long training step every cache is cold, and two
/// Python frames would double the cost of next().
class PyEpoch {
 public:
  /// `batch_type` wraps each batch, in its slot `_native`, beside `owner._origin`.
  PyEpoch(nb::handle_t<PyLoader> loader, nb::type_object batch_type, nb::object owner)
      : owner_(std::move(owner)),
        loader_(nb::borrow(loader)),
        batch_type_(std::move(batch_type)),
        native_slot_(batch_type_.attr("_native")),
        origin_slot_(batch_type_.attr("_origin")),
        origin_name_("_origin"),
        epoch_(LoaderAccess::epoch(*nb::cast<const PyLoader&>(loader))) {}

  nb::object next() {
    // Python threads may share an iterator, and an Epoch is for one at a time.
    if (busy_) throw Error("another thread is waiting in this iterator. Guard it with a lock.");
    busy_ = true;
    const std::unique_ptr<bool, void (*)(bool*)> done(&busy_, [](bool* busy) { *busy = false; });
    wait_for_batch([&](std::chrono::nanoseconds timeout) { return epoch_.wait_for(timeout); });
    std::optional<Batch> batch = with_warnings([&] { return epoch_.next(); });
    if (!batch) {
      PyErr_SetNone(PyExc_StopIteration);
      return {};
    }
    const nb::object native = nb::cast(std::move(*batch));
    nb::object wrapped =
        nb::steal(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(batch_type_.ptr()), 0));
    if (!wrapped) throw nb::python_error();
    set_slot(native_slot_, wrapped, native);
    set_slot(origin_slot_, wrapped, nb::getattr(owner_, origin_name_));
    return wrapped;
  }

  PyObject* owner() const { return owner_.ptr(); }

 private:
  // In this order, the loader is closed by its own destructor, which releases the GIL.
  nb::object owner_;
  nb::object loader_;  // The garbage collector may empty the owner first.
  nb::type_object batch_type_;
  nb::object native_slot_;
  nb::object origin_slot_;
  nb::str origin_name_;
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

PyLoader make_loader(const AnySource& source, bool source_takes_gil, const std::vector<AnyOp>& ops,
                     std::int64_t batch_size, const std::string& shuffle, std::uint64_t seed,
                     const nb::bytes& weights, const std::string& last_batch,
                     std::optional<int> rank, std::optional<int> world_size,
                     std::optional<bool> distributed, const std::string& on_error,
                     std::optional<std::int64_t> max_errors, const nb::dict& engine) {
  LoaderOptions options = to_options(batch_size, engine);
  options.shuffle = shuffle;
  options.seed = seed;
  options.weights.resize(weights.size() / sizeof(double));
  std::copy_n(weights.c_str(), options.weights.size() * sizeof(double),
              reinterpret_cast<char*>(options.weights.data()));
  options.last_batch = last_batch;
  options.rank = rank;
  options.world_size = world_size;
  options.distributed = distributed;
  options.on_error = on_error;
  options.max_errors = max_errors;
  return PyLoader::start([&] {
    return LoaderAccess::make(source, ops, options, {.read_guard = read_guard(source_takes_gil)});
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
                        usage.unpacked_bytes, usage.remote_bytes, usage.remote_limit);
}

}  // namespace

void bind_loader(nb::module_& module) {
  static const PyType_Slot iterator[] = {
      {Py_tp_iter, reinterpret_cast<void*>(PyObject_SelfIter)},
      {Py_tp_iternext, reinterpret_cast<void*>(next_batch)},
      {Py_tp_traverse, reinterpret_cast<void*>(visit_references)},
      {0, nullptr}};
  const nb::class_<PyEpoch> epoch_type(module, "Epoch", nb::type_slots(iterator));
  nb::class_<PyLoader> type(module, "Loader");
  bind_running(type);
  type.def("size", [](const PyLoader& loader) { return loader->size(); })
      .def("epoch",
           [](nb::handle_t<PyLoader> loader, nb::type_object batch_type, nb::object owner) {
             return PyEpoch(loader, std::move(batch_type), std::move(owner));
           })
      .def("peek", peek)
      .def("set_epoch",
           [](const PyLoader& loader, std::int64_t epoch) { loader->set_epoch(epoch); })
      .def("next_epoch", [](const PyLoader& loader) { return loader->next_epoch(); })
      .def("save", [](const PyLoader& loader) { return loader->state_dict().to_json(); })
      .def("restore",
           [](const PyLoader& loader, std::string_view json) {
             loader->load_state_dict(LoaderState::from_json(json));
           })
      .def("errors", errors)
      .def("trace",
           [](const PyLoader& loader, const nb::bytes& file) { loader->trace(file.c_str()); })
      .def("stop_trace", [](const PyLoader& loader) { without_gil([&] { loader->stop_trace(); }); })
      .def("trim", [](const PyLoader& loader) { without_gil([&] { loader->trim(); }); });
  module.def("loader", make_loader);
  bind_feed(module);
  module.def("cache_usage", describe_cache);
  module.def("clear_cache", [](const nb::bytes& cache_dir) { clear_cache(cache_dir.c_str()); });
}

}  // namespace feedline::python
