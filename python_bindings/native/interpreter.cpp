#include "interpreter.h"

#include <unistd.h>

#include <string>
#include <vector>

namespace feedline::python {
namespace {

std::vector<std::string>& pending_warnings() {
  thread_local std::vector<std::string> messages;
  return messages;
}

nb::object from_errors(const char* name) {
  return nb::module_::import_("feedline._errors").attr(name);
}

template <typename... Arguments>
void raise(const char* type, const Arguments&... arguments) {
  const nb::object error = from_errors(type)(arguments...);
  PyErr_SetObject(error.type().ptr(), error.ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const DataError& error) {
    raise("DataError", decode(error.what()), decode(error.name()), error.index(),
          decode(error.cause()));
  } catch (const ConfigError& error) {
    raise("ConfigError", decode(error.what()));
  } catch (const DeviceError& error) {
    raise("DeviceError", decode(error.what()));
  } catch (const Error& error) {
    // A closed loader is no fault in a daemon thread at exit, and deserves no traceback.
    if (nb::cast<bool>(nb::module_::import_("feedline._exit").attr("is_daemon_at_exit")())) {
      PyErr_SetNone(PyExc_SystemExit);
    } else {
      raise("Error", decode(error.what()));
    }
  }
}

}  // namespace

GilRelease::~GilRelease() {
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    // Before 3.14, an exiting Python ends this thread by unwinding it, which would abort the
    // process at the first noexcept frame. Later versions leave it asleep, and so do we.
    while (true) pause();
  }
}

nb::str decode(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeFSDefaultAndSize(text.data(), std::ssize(text));
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

void route_errors_and_warnings() {
  nb::register_exception_translator(translate);
  set_warning_handler([](const std::string& message) { pending_warnings().push_back(message); });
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

void issue_warnings() {
  if (pending_warnings().empty()) return;
  for (const std::string& message : std::exchange(pending_warnings(), {})) {
    from_errors("warn")(decode(message));
  }
}

}  // namespace feedline::python
