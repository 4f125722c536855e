#include "device/cuda/context.h"

#include "core/text.h"
#include "device/cuda/library.h"
#include "feedline/error.h"

namespace feedline::cuda {
namespace {

struct Driver {
  Library library{"libcuda.so.1"};
  Library::Function<int*, int> get_device{library, "cuDeviceGet"};
  Library::Function<CUctx_st**, int> retain_primary{library, "cuDevicePrimaryCtxRetain"};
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

}  // namespace

std::string describe(cudaError_t status) {
  return concat(cudaGetErrorName(status), ": ", cudaGetErrorString(status));
}

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  // Or a trainer that shares our runtime would find it, and blame its own call.
  cudaGetLastError();
  throw DeviceError(concat("CUDA could not ", action, " (", describe(status), ")"));
}

Context::Context(int index) : index_(index) {
  int device = 0;
  check_driver(driver().get_device(&device, index), "find the GPU");
  check_driver(driver().retain_primary(&handle_, device), "create a context on the GPU");
}

void Context::refuse_if_forked() const {
  if (forked()) throw DeviceError("CUDA memory cannot be used in a forked child process");
}

Scope::Scope(const Context& context) {
  context.refuse_if_forked();
  check_driver(driver().push(context.handle_), "enter the GPU's context");
  cudaThreadExchangeStreamCaptureMode(&mode_);  // If this fails, so does the caller's next call.
}

Scope::~Scope() {
  cudaThreadExchangeStreamCaptureMode(&mode_);
  CUctx_st* popped = nullptr;
  driver().pop(&popped);
}

}  // namespace feedline::cuda
