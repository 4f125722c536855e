// Entering CUDA: its contexts, its errors, and keeping out of it while the process exits.
//
// The runtime unloads itself in exit handlers, which it registers as it starts. Handlers run last
// to first, so ours, which is registered after that, refuses new calls while it is still whole.
#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "core/process.h"
#include "device/select.h"

struct CUctx_st;

namespace feedline::cuda {

/// Every CUDA call is made while one of these exists. Throws DeviceError if the runtime is
/// unloading. The exit waits briefly for those that other threads hold.
class RuntimeGuard {
 public:
  RuntimeGuard();
  RuntimeGuard(const RuntimeGuard&) = delete;
  RuntimeGuard& operator=(const RuntimeGuard&) = delete;
  ~RuntimeGuard();
};

/// Registers our exit handler. Call it once after each step that starts a part of the runtime.
void stop_calls_at_exit();

bool is_unloading();
void refuse_if_unloading();

/// CUDA's own name and words for a status.
std::string describe(cudaError_t status);

/// The one place where a status becomes a DeviceError. `action` follows "could not". Once the
/// runtime is unloading it throws whatever the status, so that the caller makes no further call.
void check(cudaError_t status, const char* action);

/// Makes a call that takes GPU memory. If there is none, the framework's cache may be holding it,
/// so that is released and the call is made again. Needs a ContextScope.
template <typename Call>
cudaError_t retry_if_out_of_memory(Call call) {
  const cudaError_t status = call();
  if (status != cudaErrorMemoryAllocation || !release_framework_cache()) return status;
  refuse_if_unloading();
  cudaGetLastError();
  return call();
}

/// A GPU's primary context, the one that frameworks use too. It is retained for good, as the
/// runtime does it: releasing it could destroy what the trainer has in it.
class Context {
 public:
  explicit Context(int index);

  int index() const { return index_; }
  bool forked() const { return origin_.forked(); }
  void refuse_if_forked() const;

  /// Makes it the calling thread's context for good, as cudaSetDevice does.
  void make_current() const;

 private:
  friend class ContextScope;
  int index_;
  CUctx_st* handle_ = nullptr;
  ForkDetector origin_;
};

/// Lets the calling thread, which may be the trainer's, work in a context, and leaves it as it was.
///
/// It pushes and pops the context, because restoring a device with cudaSetDevice would create a
/// context on GPU 0 for a thread that had none. It also relaxes the thread's capture mode: in the
/// default one, allocating or waiting for an event breaks any other thread's graph capture.
class ContextScope {
 public:
  explicit ContextScope(const Context& context);
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();

 private:
  RuntimeGuard guard_;
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/// Runs clean-up in `context`, from a destructor or a deleter. It does nothing in a forked child
/// or once the runtime is unloading, and says whether it succeeded.
template <typename Action>
bool try_in(const Context& context, Action action) noexcept {
  if (context.forked()) return false;
  try {
    const ContextScope scope(context);
    action();
    return true;
  } catch (...) {
    return false;
  }
}

}  // namespace feedline::cuda
