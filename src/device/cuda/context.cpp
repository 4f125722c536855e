#include "device/cuda/context.h"

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>
#include <tuple>

#include "core/clock.h"
#include "core/process.h"
#include "core/text.h"
#include "device/driver_library.h"
#include "device/gpu.h"
#include "feedline/error.h"

namespace feedline {
namespace cuda {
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

struct Driver {
  DriverLibrary library{"libcuda.so.1"};
  DriverLibrary::Function<int*, int> get_device{library, "cuDeviceGet"};
  DriverLibrary::Function<CUctx_st**, int> retain_primary{library, "cuDevicePrimaryCtxRetain"};
  DriverLibrary::Function<int, unsigned*, int*> primary_state{library,
                                                              "cuDevicePrimaryCtxGetState"};
  DriverLibrary::Function<CUctx_st**> get_current{library, "cuCtxGetCurrent"};
  DriverLibrary::Function<CUctx_st*> set_current{library, "cuCtxSetCurrent"};
  DriverLibrary::Function<CUctx_st*> push{library, "cuCtxPushCurrent_v2"};
  DriverLibrary::Function<CUctx_st**> pop{library, "cuCtxPopCurrent_v2"};
};

const Driver& driver() {
  static const Driver instance;
  return instance;
}

/// The driver and the runtime number their statuses alike.
void check_driver(int status, const char* action) {
  check(status < 0 ? cudaErrorSharedObjectSymbolNotFound : static_cast<cudaError_t>(status),
        action);
}

int driver_device(int index) {
  int device = 0;
  check_driver(driver().get_device(&device, index), "find the GPU");
  return device;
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

bool is_unloading() {
  return runtime_state().unloading;
}

void refuse_if_unloading() {
  if (is_unloading()) throw_unloading();
}

std::string describe(cudaError_t status) {
  return concat(cudaGetErrorName(status), ": ", cudaGetErrorString(status));
}

void check(cudaError_t status, const char* action) {
  if (status == cudaErrorCudartUnloading) runtime_state().unloading = true;
  refuse_if_unloading();
  if (status == cudaSuccess) return;
  // Or a trainer that shares our runtime would find it, and blame its own call.
  cudaGetLastError();
  throw DeviceError(concat("CUDA could not ", action, " (", describe(status), ")"));
}

Context::Context(int index) : index_(index) {
  const RuntimeGuard guard;
  check_driver(driver().retain_primary(&handle_, driver_device(index)),
               "create a context on the GPU");
}

void Context::refuse_if_forked() const {
  if (forked()) throw DeviceError("CUDA memory cannot be used in a forked child process");
}

void Context::make_current() const {
  refuse_if_forked();
  const RuntimeGuard guard;
  check_driver(driver().set_current(handle_), "enter the GPU's context");
}

ContextScope::ContextScope(const Context& context) {
  context.refuse_if_forked();
  check_driver(driver().push(context.handle_), "enter the GPU's context");
  cudaThreadExchangeStreamCaptureMode(&mode_);  // If this fails, so does the caller's next call.
}

ContextScope::~ContextScope() {
  if (is_unloading()) return;
  cudaThreadExchangeStreamCaptureMode(&mode_);
  CUctx_st* popped = nullptr;
  driver().pop(&popped);
}

}  // namespace cuda

std::optional<int> current_gpu() {
  const cuda::RuntimeGuard guard;
  CUctx_st* context = nullptr;
  cuda::check_driver(cuda::driver().get_current(&context), "tell the current context");
  if (context == nullptr) return std::nullopt;
  int index = 0;
  cuda::check(cudaGetDevice(&index), "tell the current device");
  return index;
}

bool has_context(int index) {
  const cuda::RuntimeGuard guard;
  unsigned flags = 0;
  int active = 0;
  cuda::check_driver(cuda::driver().primary_state(cuda::driver_device(index), &flags, &active),
                     "tell which GPUs are in use");
  return active != 0;
}

}  // namespace feedline
