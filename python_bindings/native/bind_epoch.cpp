// The iterator of a Loader. After a long training step every cache is cold, and each page of code
// or data that next() touches costs a fraction of a microsecond. So it runs no Python code, and
// looks nothing up by name or by type.
#include <Python.h>
#include <structmember.h>

#include <memory>
#include <new>
#include <optional>
#include <utility>

#include "feedline/detail/loader_access.h"
#include "loader.h"
#include "sampling.h"

namespace feedline::python {
namespace {

/// One of the `__slots__` of a Python class.
class Slot {
 public:
  Slot(nb::handle type, const char* name) {
    const nb::object member = type.attr(name);
    if (!Py_IS_TYPE(member.ptr(), &PyMemberDescr_Type)) throw nb::type_error("not a slot");
    offset_ = reinterpret_cast<PyMemberDescrObject*>(member.ptr())->d_member->offset;
  }

  /// `instance` is new, and the slot still empty.
  void fill(nb::handle instance, nb::object value) const {
    auto* bytes = reinterpret_cast<char*>(instance.ptr());
    *reinterpret_cast<PyObject**>(bytes + offset_) = value.release().ptr();
  }

 private:
  Py_ssize_t offset_;
};

class PyEpoch {
 public:
  /// Each batch is a `batch_type`, with the slots `_native` and `_origin`. `owner` is kept alive.
  PyEpoch(nb::handle_t<PyLoader> loader, nb::object owner, nb::type_object batch_type,
          nb::object origin)
      : owner_(std::move(owner)),
        origin_(std::move(origin)),
        loader_(nb::borrow(loader)),
        batch_type_(std::move(batch_type)),
        native_slot_(batch_type_, "_native"),
        origin_slot_(batch_type_, "_origin"),
        native_loader_(nb::cast<const PyLoader&>(loader)),
        epoch_(detail::LoaderAccess::epoch(*native_loader_)) {}

  /// Whether next() would return at once, after waiting for about so long at most.
  bool wait(double seconds) {
    const auto start = std::chrono::steady_clock::now();
    bool is_ready = false;
    wait_interruptibly([&](std::chrono::nanoseconds timeout) {
      is_ready = epoch_.wait_for(timeout);
      const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - start;
      return is_ready || waited.count() >= seconds;
    });
    return is_ready;
  }

  nb::object next() {
    // Python threads may share an iterator, and an Epoch is for one at a time.
    if (busy_) throw Error("another thread is waiting in this iterator. Guard it with a lock.");
    busy_ = true;
    const std::unique_ptr<bool, void (*)(bool*)> done(&busy_, [](bool* busy) { *busy = false; });
    const auto wait_for = [&](std::chrono::nanoseconds timeout) {
      return epoch_.wait_for(timeout);
    };
    if (native_loader_.has_stock()) {
      wait_for({});  // A forked child is refused before it can meet the stock's mutex.
      native_loader_.refill_stock();
    }
    wait_for_batch(wait_for);
    std::optional<Batch> batch = with_warnings([&] { return epoch_.next(); });
    if (batch) return wrap(std::move(*batch));
    PyErr_SetNone(PyExc_StopIteration);
    return {};
  }

  /// Lets Python collect a loader, or an op, that holds this iterator.
  int visit_references(visitproc visit, void* arg) const {
    Py_VISIT(owner_.ptr());
    Py_VISIT(origin_.ptr());
    return 0;
  }

 private:
  nb::object wrap(Batch batch) const {
    nb::object native = nb::inst_alloc(native_type_);
    new (nb::inst_ptr<Batch>(native)) Batch(std::move(batch));
    nb::inst_mark_ready(native);
    nb::object wrapped =
        nb::steal(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(batch_type_.ptr()), 0));
    if (!wrapped) throw nb::python_error();
    native_slot_.fill(wrapped, std::move(native));
    origin_slot_.fill(wrapped, origin_);
    return wrapped;
  }

  // In this order, the loader is closed by its own destructor, which releases the GIL, and before
  // the ops in the origin are gone.
  nb::object owner_;
  nb::object origin_;
  nb::object loader_;  // The garbage collector may empty the owner first.
  nb::type_object batch_type_;
  nb::handle native_type_ = nb::type<Batch>();
  Slot native_slot_;
  Slot origin_slot_;
  const PyLoader& native_loader_;
  Epoch epoch_;
  bool busy_ = false;  // Guarded by the GIL.
};

PyObject* next_batch(PyObject* self) noexcept {
  try {
    return nb::inst_ptr<PyEpoch>(self)->next().release().ptr();
  } catch (const SamplerError& error) {
    error.raise();
  } catch (...) {
    set_python_error();
  }
  return nullptr;
}

int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  return nb::inst_ready(self) ? nb::inst_ptr<PyEpoch>(self)->visit_references(visit, arg) : 0;
}

}  // namespace

void bind_epoch(nb::module_& module) {
  static const PyType_Slot iterator[] = {{Py_tp_iter, reinterpret_cast<void*>(PyObject_SelfIter)},
                                         {Py_tp_iternext, reinterpret_cast<void*>(next_batch)},
                                         {Py_tp_traverse, reinterpret_cast<void*>(traverse)},
                                         {0, nullptr}};
  nb::class_<PyEpoch>(module, "Epoch", nb::type_slots(iterator)).def("wait", &PyEpoch::wait);
  module.def("epoch", [](nb::handle_t<PyLoader> loader, nb::object owner,
                         nb::type_object batch_type, nb::object origin) {
    return PyEpoch(loader, std::move(owner), std::move(batch_type), std::move(origin));
  });
}

}  // namespace feedline::python
