// Calling Python from our own threads. Three rules keep that free of deadlocks and leaks:
//
// 1. Dropping a Python object never takes the GIL, and never runs Python code on the spot.
// 2. Native code owns nothing of the user's. A callback knows its owner only weakly, and leaves its
//    exceptions with that owner, so that the garbage collector sees every cycle.
// 3. Nobody waits for our threads with the GIL held, and our threads never wait for themselves.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "bindings.h"

namespace feedline::python {

/// Calls a C function that may wait for the GIL. Before 3.14, an exiting Python ends such a thread
/// by unwinding it, which would abort the process at the first noexcept frame. Later versions leave
/// it asleep, and so do we.
template <typename Call>
auto unless_exiting(Call call) noexcept {
  try {
    return call();
  } catch (...) {
    while (true) pause();
  }
}

/// Whether native code started this thread, and not Python.
bool is_our_thread();

/// Holds the GIL for a scope, on any thread. Throws Error on one of ours once Python is exiting.
class GilHold {
 public:
  GilHold();
  GilHold(const GilHold&) = delete;
  GilHold& operator=(const GilHold&) = delete;
  ~GilHold();

 private:
  PyGILState_STATE state_;
};

/// Shares a Python object. It may be copied and dropped on any thread, under any lock, at any time.
using Reference = std::shared_ptr<PyObject>;
Reference share(nb::object object);

/// Releases the objects that were dropped. It needs the GIL, and Python calls it before long too.
void release_dropped() noexcept;

/// What a callback raised.
class PythonError : public DataError {
 public:
  PythonError(const std::string& cause, Reference failure)
      : DataError(cause), failure_(std::move(failure)) {}

  /// The exception with its traceback, or None if its owner is gone. It needs the GIL.
  nb::object exception() const { return nb::handle(failure_.get()).attr("exception")(); }

 private:
  Reference failure_;
};

/// Ctrl-C, or what another signal's handler raised, on the user's own thread. It is no
/// std::exception, so that it does not pass for a bad sample.
struct Interrupt {
  nb::python_error raised;
};

/// A feedline.DataError, whose __cause__ is what a callback raised, if one did.
nb::object to_exception(const DataError& error);

/// A feedline._callbacks.callback.Callback. It may be copied and dropped as a Reference may.
class Callback {
 public:
  explicit Callback(nb::object callback);

  /// It needs the GIL. Throws DataError or Interrupt.
  template <typename... Arguments>
  nb::object operator()(const Arguments&... arguments) const {
    return call(nb::make_tuple(arguments...));
  }

 private:
  nb::object call(const nb::tuple& arguments) const;

  Reference callback_;
};

/// Callbacks give names as bytes, since they need not be UTF-8.
inline std::string from_bytes(nb::handle bytes) {
  const auto checked = nb::cast<nb::bytes>(bytes);
  return {checked.c_str(), checked.size()};
}

/// What a caller of stop_threads() does about a callback that takes long.
enum class StopWait : std::uint8_t {
  kBrief,       ///< It leaves the rest to the background, and never throws.
  kUntilCtrlC,  ///< As kBrief at exit.
};

/// Runs `stop`, which waits for our threads, without the GIL. `stop` is destroyed likewise.
void stop_threads(std::function<void()> stop, StopWait wait);

/// For the exit: keeps our threads out of Python, and briefly waits for those that are in it.
void end_callbacks();

}  // namespace feedline::python
