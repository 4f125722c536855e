// Keeps our threads and destructors out of the CUDA runtime while the process exits.
//
// The runtime unloads itself in exit handlers, which it registers as it starts. Handlers run last
// to first, so ours, which is registered after that, refuses new calls while it is still whole.
#pragma once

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

/// For a call that returned cudaErrorCudartUnloading.
void note_unloading();

bool is_unloading();
void refuse_if_unloading();

}  // namespace feedline::cuda
