#include "interpreter.h"

#include <atomic>
#include <string>
#include <vector>

#include "callbacks.h"
#include "feedline/detail/waiting.h"

namespace feedline::python {
namespace {

std::vector<std::string>& pending_warnings() {
  thread_local std::vector<std::string> messages;
  return messages;
}

/// Counts all threads' pending warnings. Checking it first spares next() a thread-local look-up.
std::atomic<std::size_t> pending_count = 0;

nb::object from_errors(const char* name) {
  return nb::module_::import_("feedline._errors").attr(name);
}

void raise(const nb::object& error) {
  PyErr_SetObject(error.type().ptr(), error.ptr());
}

void raise(const char* type, const Error& error) {
  raise(from_errors(type)(decode(error.what())));
}

/// The Python exception that `error` stems from, or None.
nb::object python_cause(const std::exception& error) {  // NOLINT(misc-no-recursion)
  if (const auto* raised = dynamic_cast<const PythonError*>(&error)) return raised->exception();
  try {
    std::rethrow_if_nested(error);
  } catch (const std::exception& inner) {
    return python_cause(inner);
  } catch (...) {
    return nb::none();
  }
  return nb::none();
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Interrupt& interrupt) {
    nb::python_error(interrupt.raised).restore();
  } catch (const DataError& error) {
    raise(to_exception(error));
  } catch (const ConfigError& error) {
    raise("ConfigError", error);
  } catch (const DeviceError& error) {
    raise("DeviceError", error);
  } catch (const Error& error) {
    // A closed loader is no fault in a daemon thread at exit, and deserves no traceback.
    if (nb::cast<bool>(nb::module_::import_("feedline._exit").attr("is_daemon_at_exit")())) {
      PyErr_SetNone(PyExc_SystemExit);
    } else {
      raise("Error", error);
    }
  }
}

/// Only the main thread gets signals, and any other must not ask for the GIL while Python exits.
void check_signals() {
  if (gettid() != getpid()) return;
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw Interrupt();
}

}  // namespace

GilRelease::~GilRelease() {
  unless_exiting([&] { PyEval_RestoreThread(state_); });
}

nb::str decode(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeFSDefaultAndSize(text.data(), std::ssize(text));
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

nb::object to_exception(const DataError& error) {
  const bool is_outage = dynamic_cast<const StorageError*>(&error) != nullptr;
  nb::object exception = from_errors(is_outage ? "StorageError" : "DataError")(
      decode(error.what()), decode(error.name()), error.index(), decode(error.cause()));
  const nb::object cause = python_cause(error);
  if (!cause.is_none()) exception.attr("__cause__") = cause;
  return exception;
}

void route_errors_and_warnings() {
  nb::register_exception_translator(translate);
  detail::set_interrupt_check(check_signals);
  set_warning_handler([](const std::string& message) {
    pending_warnings().push_back(message);
    ++pending_count;
  });
}

void set_python_error() noexcept {
  try {
    translate(std::current_exception(), nullptr);
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

std::vector<std::string> take_warnings() {
  if (pending_count == 0) return {};
  pending_count -= pending_warnings().size();
  return std::exchange(pending_warnings(), {});
}

void issue_warnings(const std::vector<std::string>& messages) {
  for (const std::string& message : messages) from_errors("warn")(decode(message));
}

}  // namespace feedline::python
