// Helpers for the interpreter: its lock, its signals, its exceptions and its warnings.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bindings.h"

namespace feedline::python {

/// Releases the GIL for a scope. Unlike nanobind's guard, it survives a daemon thread that comes
/// back while the interpreter exits.
class GilRelease {
 public:
  GilRelease() : state_(PyEval_SaveThread()) {}
  GilRelease(const GilRelease&) = delete;
  GilRelease& operator=(const GilRelease&) = delete;
  ~GilRelease();

 private:
  PyThreadState* state_;
};

template <typename Work>
auto without_gil(Work work) {
  const GilRelease release;
  return work();
}

/// A Python object's C++ half, whose destructor may wait for threads or for the GPU.
template <typename T>
class SlowToDestroy {
 public:
  explicit SlowToDestroy(T value) : value_(std::make_unique<T>(std::move(value))) {}
  SlowToDestroy(SlowToDestroy&&) noexcept = default;
  SlowToDestroy& operator=(SlowToDestroy&&) = delete;
  ~SlowToDestroy() {
    if (value_) without_gil([&] { value_.reset(); });
  }

  T& operator*() const { return *value_; }
  T* operator->() const { return value_.get(); }

 private:
  std::unique_ptr<T> value_;
};

/// Calls `wait_for(timeout)` until it returns true. The GIL is kept if that is at once, since
/// taking it back can cost milliseconds; otherwise it is released, and Ctrl-C gets its turn.
template <typename WaitFor>
void wait_interruptibly(WaitFor wait_for) {
  constexpr std::chrono::milliseconds kBetweenSignalChecks(20);
  if (wait_for(std::chrono::nanoseconds(0))) return;
  while (!without_gil([&] { return wait_for(kBetweenSignalChecks); })) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
}

/// As os.fsdecode: a path, or a message that holds one, need not be UTF-8.
nb::str decode(std::string_view text);

/// Makes our exceptions arrive as the package's, our warnings wait for issue_warnings(), and our
/// waits end at Ctrl-C.
void route_errors_and_warnings();

/// In a catch block of a type slot, which nanobind does not guard: raises what was caught.
void set_python_error() noexcept;

/// The warnings that this thread's calls have caused, which it then forgets. It needs no GIL.
std::vector<std::string> take_warnings();

/// Throws if one is turned into an error.
void issue_warnings(const std::vector<std::string>& messages = take_warnings());

template <typename Work>
auto with_warnings(Work work) {
  std::optional<decltype(work())> result;
  try {
    result.emplace(work());
  } catch (const Error&) {
    issue_warnings();  // They may explain it.
    throw;
  }
  issue_warnings();
  return std::move(*result);
}

}  // namespace feedline::python
