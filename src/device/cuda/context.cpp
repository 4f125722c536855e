#include "device/cuda/context.h"

#include "core/text.h"
#include "device/cuda/library.h"
#include "device/gpu.h"
#include "feedline/error.h"

namespace feedline {
namespace cuda {
namespace {

struct Driver {
  Library library{"libcuda.so.1"};
  Library::Function<int*, int> get_device{library, "cuDeviceGet"};
  Library::Function<CUctx_st**, int> retain_primary{library, "cuDevicePrimaryCtxRetain"};
  Library::Function<int, unsigned*, int*> primary_state{library, "cuDevicePrimaryCtxGetState"};
  Library::Function<CUctx_st**> get_current{library, "cuCtxGetCurrent"};
  Library::Function<CUctx_st*> set_current{library, "cuCtxSetCurrent"};
  Library::Function<CUctx_st*> push{library, "cuCtxPushCurrent_v2"};
  Library::Function<CUctx_st**> pop{library, "cuCtxPopCurrent_v2"};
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

std::string describe(cudaError_t status) {
  return concat(cudaGetErrorName(status), ": ", cudaGetErrorString(status));
}

void check(cudaError_t status, const char* action) {
  if (status == cudaErrorCudartUnloading) note_unloading();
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

Scope::Scope(const Context& context) {
  context.refuse_if_forked();
  check_driver(driver().push(context.handle_), "enter the GPU's context");
  cudaThreadExchangeStreamCaptureMode(&mode_);  // If this fails, so does the caller's next call.
}

Scope::~Scope() {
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
