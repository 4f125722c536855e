// A stand-in for CUDA, against which the real back end runs on a machine without a GPU.
//
// Its streams execute late, on threads of their own. It also tracks which work is ordered before
// which, so a missing wait is a violation whether or not the race happens to go wrong. Calls that
// the back end must never make, such as cudaDeviceSynchronize, are left out and fail to link.
// It unloads in an exit handler that its first use registers, and any later call ends the process.
//
// These functions control it and play the trainer. They have C linkage so that Python can too.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace fake {

inline constexpr std::size_t kGiB = std::size_t{1} << 30U;
inline constexpr std::size_t kTotalBytes = 80 * kGiB;

struct Machine {
  /// Of each GPU, in the order of the bus, which is NVML's.
  std::vector<std::size_t> free_bytes = {10 * kGiB, 20 * kGiB, 30 * kGiB};
  /// The place on the bus of each CUDA ordinal, as CUDA_VISIBLE_DEVICES would list them.
  std::vector<int> visible = {0, 1, 2};
  int driver_version = CUDART_VERSION;  ///< Zero for no driver.
  std::uint32_t seed = 0;               ///< Of the streams' delays.
};

enum class Gate : std::uint8_t {
  kCopies,   ///< Holds up copies to a GPU.
  kTrainer,  ///< Holds up fake_read.
};

/// Waits for the streams, and starts afresh. No handle from before may be used again.
void reset(const Machine& machine);

/// After `spared` more calls of `name`, the next `times` return `status`. "" names every call.
void fail(const std::string& name, cudaError_t status, int spared = 0, int times = 1);
/// Runs `action` once, on the caller's thread, as the next call of `name` begins.
void before(const std::string& name, std::function<void()> action);
void limit_memory(std::size_t pinned_bytes, std::size_t device_bytes);

struct Usage {
  std::size_t pinned_bytes = 0;
  std::size_t device_bytes = 0;
  std::size_t uploaded_bytes = 0;
  int handles = 0;            ///< Live events and streams of the back end.
  std::vector<int> contexts;  ///< The GPUs that have one.
};
Usage usage();

/// What a library must leave as it found it.
struct ThreadState {
  std::vector<int> contexts;  ///< A stack of GPUs.
  cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;
  cudaError_t last_error = cudaSuccess;

  bool operator==(const ThreadState&) const = default;
};
ThreadState thread_state();

/// For the stand-in for NVML. Each counts as a call, and returns zero for success.
int nvml_call(const char* name);
int nvml_find(const char* bus_address, std::size_t** free_bytes);

}  // namespace fake

extern "C" {

void fake_set_gate(fake::Gate gate, bool shut);
/// Waits for all queued work, without counting as a wait that orders anything.
void fake_wait_until_idle();
/// The threads that sleep in cudaEventSynchronize.
int fake_sleepers();

/// "" names every call.
int fake_calls(const char* name);
int fake_calls_on_this_thread(const char* name);
int fake_calls_since_fork();
/// Takes the violations so far, one to a line. The text lasts until the next call.
const char* fake_take_violations();

/// Runs a function at exit, right after the runtime has unloaded, as a static destructor might.
void fake_after_unloading(void (*function)(void*), void* argument);
/// Leaves the GPUs room for so many more bytes.
void fake_set_free_bytes(std::size_t bytes);
bool fake_has_context(int device);

/// As cudaSetDevice.
void fake_set_device(int device);
/// As any call that needs a context, such as a pinned allocation. Returns the device that it used.
int fake_use_current_device();
cudaStream_t fake_make_stream(int device, bool blocking);
/// Queues a kernel that copies device memory to `to`, which must last until it has run.
void fake_read(int device, cudaStream_t stream, const void* from, std::size_t bytes, void* to);
/// As cudaStreamSynchronize.
void fake_synchronize(int device, cudaStream_t stream);
/// In global mode, as PyTorch does.
void fake_begin_capture(cudaStream_t stream);
/// The number of operations in the graph.
int fake_end_capture(cudaStream_t stream);
}
