#include "device/cuda/unloading.h"

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>
#include <tuple>

#include "core/clock.h"
#include "core/process.h"
#include "feedline/error.h"

namespace feedline::cuda {
namespace {

/// A call may wait for a kernel that never ends, and that must not keep the process alive.
constexpr std::chrono::seconds kLongestWaitAtExit(2);

/// It has no destructor to run, and no lock that a fork could leave held.
struct RuntimeState {
  std::atomic<bool> unloading = false;
  std::atomic<int> guards = 0;
  ForkDetector origin;
};

RuntimeState& runtime_state() {
  static RuntimeState state;
  return state;
}

void stop_calls() {
  RuntimeState& state = runtime_state();
  // A forked child does not have the threads that hold its parent's guards.
  if (state.unloading.exchange(true) || state.origin.forked()) return;
  const Clock::time_point deadline = Clock::now() + kLongestWaitAtExit;
  while (state.guards > 0 && Clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

[[noreturn]] void throw_unloading() {
  throw DeviceError("CUDA cannot be used any more, since the process is exiting");
}

}  // namespace

RuntimeGuard::RuntimeGuard() {
  // It is counted first, so that either stop_calls() sees it or it sees stop_calls().
  ++runtime_state().guards;
  if (!is_unloading()) return;
  --runtime_state().guards;
  throw_unloading();
}

RuntimeGuard::~RuntimeGuard() {
  --runtime_state().guards;
}

void stop_calls_at_exit() {
  std::ignore = std::atexit(stop_calls);
}

void note_unloading() {
  runtime_state().unloading = true;
}

bool is_unloading() {
  return runtime_state().unloading;
}

void refuse_if_unloading() {
  if (is_unloading()) throw_unloading();
}

}  // namespace feedline::cuda
