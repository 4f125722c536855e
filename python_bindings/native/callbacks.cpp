#include "callbacks.h"

#include <pthread.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <future>
#include <thread>
#include <utility>

#include "feedline/detail/source_access.h"
#include "interpreter.h"

namespace feedline::python {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::seconds kBriefWait(2);

/// No lock guards these, since a fork could leave it held.
struct CallbackState {
  std::atomic<bool> ended = false;
  std::atomic<int> busy_threads = 0;  ///< Those of ours in Python, and those that stop others.
  std::atomic<int> callbacks = 0;

  struct Dropped {
    PyObject* object;
    Dropped* next;
  };
  std::atomic<Dropped*> dropped = nullptr;
};

CallbackState& callback_state() {
  static CallbackState instance;
  [[maybe_unused]] static const int hooked =
      pthread_atfork(nullptr, nullptr, [] { instance.busy_threads = 0; });
  return instance;
}

bool try_enter() {
  ++callback_state().busy_threads;
  if (!callback_state().ended) return true;
  --callback_state().busy_threads;
  return false;
}

/// The Python state of a thread of ours. It lasts from call to call, and threading.local with it.
struct PythonThread {
  ~PythonThread() {
    if (state == nullptr || !try_enter()) return;
    unless_exiting([&] {
      PyEval_RestoreThread(state);
      PyGILState_Release(PyGILState_UNLOCKED);
    });
    --callback_state().busy_threads;
  }

  PyThreadState* state = nullptr;  // Null on Python's own threads.
};

PythonThread& python_thread() {
  thread_local PythonThread instance;
  return instance;
}

void drop(PyObject* object) noexcept {
  auto* dropped = new (std::nothrow) CallbackState::Dropped{object, nullptr};
  if (dropped == nullptr) return;
  CallbackState::Dropped* head = callback_state().dropped;
  do {
    dropped->next = head;
  } while (!callback_state().dropped.compare_exchange_weak(head, dropped));
  if (head != nullptr || !try_enter()) return;
  const auto release = [](void* /*unused*/) {
    release_dropped();
    return 0;
  };
  Py_AddPendingCall(release, nullptr);
  --callback_state().busy_threads;
}

/// The errno of an OSError, or else 0.
int error_number(const nb::python_error& raised) {
  int number = 0;
  if (raised.matches(PyExc_OSError)) nb::try_cast(raised.value().attr("errno"), number);
  return number;
}

/// Whether the storage or the process is at fault, and not the sample.
bool is_outage(const nb::python_error& raised) {
  if (const int number = error_number(raised); number > 0) {
    return detail::is_storage_failure(number, !raised.value().attr("filename").is_none());
  }
  return raised.matches(nb::module_::import_("feedline._errors").attr("StorageError"));
}

/// Throws the Python exception that is set. A shortage or an outage must not pass for a bad sample.
[[noreturn]] void throw_raised(nb::handle callback) {
  const nb::python_error raised;
  if (raised.matches(PyExc_KeyboardInterrupt) && !is_our_thread()) throw Interrupt{raised};
  if (raised.matches(PyExc_MemoryError) || error_number(raised) == ENOMEM) throw std::bad_alloc();
  const nb::object failure = nb::steal(unless_exiting(
      [&] { return PyObject_CallMethod(callback.ptr(), "keep", "(O)", raised.value().ptr()); }));
  if (!failure) {
    if (nb::python_error().matches(PyExc_MemoryError)) throw std::bad_alloc();
    throw DataError("Python raised an exception, and another in describing it");
  }
  const std::string cause = from_bytes(failure.attr("cause"));
  if (is_outage(raised)) throw StorageError(cause);
  throw PythonError(cause, share(failure));
}

bool is_exiting() {
  return nb::cast<bool>(nb::module_::import_("feedline._exit").attr("is_exiting")());
}

}  // namespace

bool is_our_thread() {
  return python_thread().state != nullptr || PyGILState_GetThisThreadState() == nullptr;
}

GilHold::GilHold() {
  const bool is_ours = is_our_thread();
  if (is_ours && !try_enter()) throw Error("Python is exiting");
  if (is_ours && python_thread().state == nullptr) {
    unless_exiting(PyGILState_Ensure);
    python_thread().state = PyThreadState_Get();
    PyGILState_Ensure();
    state_ = PyGILState_UNLOCKED;  // So that our release lets the GIL go, and keeps the state.
  } else {
    state_ = unless_exiting(PyGILState_Ensure);
  }
  release_dropped();
}

GilHold::~GilHold() {
  PyGILState_Release(state_);
  if (python_thread().state != nullptr) --callback_state().busy_threads;
}

Reference share(nb::object object) {
  return {object.release().ptr(), drop};
}

void release_dropped() noexcept {
  if (callback_state().dropped.load(std::memory_order_relaxed) == nullptr) return;
  for (CallbackState::Dropped* next = callback_state().dropped.exchange(nullptr);
       next != nullptr;) {
    const std::unique_ptr<CallbackState::Dropped> dropped(next);
    next = dropped->next;
    unless_exiting([&] { Py_DECREF(dropped->object); });
  }
}

Callback::Callback(nb::object callback) {
  ++callback_state().callbacks;
  callback_ = {callback.release().ptr(), [](PyObject* object) {
                 drop(object);
                 --callback_state().callbacks;
               }};
}

nb::object Callback::call(const nb::tuple& arguments) const {
  PyObject* result =
      unless_exiting([&] { return PyObject_CallObject(callback_.get(), arguments.ptr()); });
  if (result == nullptr) throw_raised(callback_.get());
  return nb::steal(result);
}

void stop_threads(std::function<void()> stop, StopWait wait) {
  if (callback_state().callbacks == 0) return without_gil([&] { std::exchange(stop, {})(); });

  const auto task = std::make_shared<std::packaged_task<void()>>(
      [stop = std::move(stop)]() mutable { std::exchange(stop, {})(); });
  std::future<void> done = task->get_future();
  const auto run = [task] {
    (*task)();
    --callback_state().busy_threads;
  };
  ++callback_state().busy_threads;
  try {
    std::thread(run).detach();
  } catch (const std::exception&) {
    without_gil(run);
  }
  if (is_our_thread()) return;

  const auto wait_for = [&](auto timeout) {
    return done.wait_for(timeout) == std::future_status::ready;
  };
  if (wait == StopWait::kBrief || is_exiting()) {
    without_gil([&] { return wait_for(kBriefWait); });
  } else {
    wait_interruptibly(wait_for);
    done.get();
  }
}

void end_callbacks() {
  callback_state().ended = true;
  const Clock::time_point deadline = Clock::now() + kBriefWait;
  while (callback_state().busy_threads > 0 && Clock::now() < deadline) {
    without_gil([] { std::this_thread::sleep_for(std::chrono::milliseconds(1)); });
  }
}

}  // namespace feedline::python
