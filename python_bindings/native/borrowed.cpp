#include "borrowed.h"

#include <mutex>
#include <utility>
#include <vector>

namespace feedline::python {
namespace {

/// References that were dropped without the GIL.
struct Orphans {
  std::mutex mutex;
  std::vector<PyObject*> objects;
  bool is_scheduled = false;
  bool is_exiting = false;  // From then on, the interpreter is left alone.
};

Orphans& orphans() {
  static auto* const instance = new Orphans;  // Threads may outlive static objects.
  return *instance;
}

int release_orphans(void* /*argument*/) {
  std::unique_lock lock(orphans().mutex);
  const std::vector<PyObject*> objects = std::exchange(orphans().objects, {});
  orphans().is_scheduled = false;
  lock.unlock();
  for (PyObject* object : objects) Py_DECREF(object);
  return 0;
}

void release(PyObject* object) {
  std::unique_lock lock(orphans().mutex);
  if (orphans().is_exiting) return;
  if (PyGILState_Check() != 0) {
    lock.unlock();
    Py_DECREF(object);
    return;
  }
  orphans().objects.push_back(object);
  if (!orphans().is_scheduled) {
    orphans().is_scheduled = Py_AddPendingCall(release_orphans, nullptr) == 0;
  }
}

void note_exit() {
  const std::lock_guard lock(orphans().mutex);
  orphans().is_exiting = true;
}

}  // namespace

std::shared_ptr<const void> keep_alive(nb::object object) {
  static bool watches_exit = false;  // Guarded by the GIL.
  if (!std::exchange(watches_exit, true)) {
    nb::module_::import_("atexit").attr("register")(nb::cpp_function(note_exit));
  }
  return std::shared_ptr<PyObject>(object.release().ptr(), release);
}

}  // namespace feedline::python
