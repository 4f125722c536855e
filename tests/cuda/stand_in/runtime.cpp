// The CUDA runtime's and driver's entry points, as far as the back end uses them.
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "cuda/stand_in/world.h"

struct CUctx_st {};

using fake::call;
using fake::kPinned;
using fake::Lock;
using fake::Range;
using fake::Refusal;
using fake::world;

namespace {

CUctx_st* primary_contexts() {
  static std::array<CUctx_st, 16> contexts;
  return contexts.data();
}

CUstream_st& resolve(cudaStream_t stream) {
  return world().stream(stream, world().device());
}

CUevent_st& live(cudaEvent_t event) {
  if (event->destroyed) world().refuse(cudaErrorInvalidResourceHandle, "an event was destroyed");
  return *event;
}

/// What a wait for `event` waits for.
fake::Clock awaited(cudaEvent_t event) {
  if (event->captured) world().refuse(cudaErrorCapturedEvent, "a wait for a graph's event");
  if (!live(event).clock) world().violations.insert("a wait for an event that was never recorded");
  return event->clock.value_or(fake::Clock{});
}

Range whole_allocation(void* memory, int device) {
  const auto found = world().allocations.find(static_cast<char*>(memory));
  if (found == world().allocations.end() || found->second.device != device) {
    world().refuse(cudaErrorInvalidValue, "a free of memory of another kind or GPU");
  }
  return {memory, found->second.bytes, true};
}

/// CUDA may wait for the device here, but does not promise to.
void free_now(const char* name, void* memory, int device) {
  world().require_relaxed_if_capturing(name);
  if (!world().check_order(whole_allocation(memory, device), world().host,
                           "memory was freed while in use")) {
    return;
  }
  world().allocations.erase(static_cast<char*>(memory));
  std::free(memory);
}

void upload(CUstream_st& stream, void* to, const void* from, std::size_t bytes) {
  const fake::Allocation* source = world().allocation_of({from, bytes, false});
  if (source == nullptr || source->device != kPinned) {
    world().refuse(cudaErrorInvalidValue, "a copy from pageable memory, which blocks the host");
  }
  // The host has just filled the source, so it must have waited for the last copy from there.
  // Only this stream's count, since two GPUs may both read a row of one batch.
  world().check_order({from, bytes, true}, world().host, "a pinned buffer was reused too early",
                      &stream);
  world().uploaded_bytes += bytes;
  world().enqueue(stream, {{}, fake::Gate::kCopies, [=] { std::memcpy(to, from, bytes); }},
                  {{from, bytes, false}, {to, bytes, true}});
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

int cuInit(unsigned /*flags*/) {
  bool has_gpu = false;
  const cudaError_t status = call("cuInit", [&](Lock&) {
    has_gpu = world().machine.driver_version != 0 && !world().machine.visible.empty();
  });
  return status == cudaSuccess && !has_gpu ? cudaErrorNoDevice : status;
}

int cuDeviceGet(int* device, int ordinal) {
  return call("cuDeviceGet", [&](Lock&) { *device = ordinal; });
}

int cuDevicePrimaryCtxRetain(CUctx_st** context, int device) {
  return call("cuDevicePrimaryCtxRetain", [&](Lock&) {
    world().contexts.insert(device);
    *context = primary_contexts() + device;
  });
}

int cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* active) {
  return call("cuDevicePrimaryCtxGetState", [&](Lock&) {
    *flags = 0;
    *active = world().contexts.contains(device) ? 1 : 0;
  });
}

int cuCtxGetCurrent(CUctx_st** context) {
  return call("cuCtxGetCurrent", [&](Lock&) {
    const std::vector<int>& stack = world().thread().contexts;
    *context = stack.empty() ? nullptr : primary_contexts() + stack.back();
  });
}

int cuCtxSetCurrent(CUctx_st* context) {
  return call("cuCtxSetCurrent", [&](Lock&) {
    std::vector<int>& stack = world().thread().contexts;
    if (!stack.empty()) stack.pop_back();
    stack.push_back(static_cast<int>(context - primary_contexts()));
  });
}

int cuCtxPushCurrent_v2(CUctx_st* context) {
  return call("cuCtxPushCurrent", [&](Lock&) {
    world().thread().contexts.push_back(static_cast<int>(context - primary_contexts()));
  });
}

int cuCtxPopCurrent_v2(CUctx_st** context) {
  return call("cuCtxPopCurrent", [&](Lock&) {
    *context = primary_contexts() + world().device();
    world().thread().contexts.pop_back();
  });
}

const char* cudaGetErrorName(cudaError_t status) {
  switch (status) {
    case cudaErrorMemoryAllocation: return "cudaErrorMemoryAllocation";
    case cudaErrorInsufficientDriver: return "cudaErrorInsufficientDriver";
    case cudaErrorNoKernelImageForDevice: return "cudaErrorNoKernelImageForDevice";
    case cudaErrorInvalidResourceHandle: return "cudaErrorInvalidResourceHandle";
    default: return "cudaErrorUnknown";
  }
}

const char* cudaGetErrorString(cudaError_t /*status*/) {
  return "the stand-in's words";
}

cudaError_t cudaGetLastError() {
  cudaError_t last = cudaSuccess;
  call("cudaGetLastError",
       [&](Lock&) { last = std::exchange(world().thread().last_error, cudaSuccess); });
  return last;
}

cudaError_t cudaDriverGetVersion(int* version) {
  return call("cudaDriverGetVersion", [&](Lock&) { *version = world().machine.driver_version; });
}

cudaError_t cudaGetDeviceCount(int* count) {
  return call("cudaGetDeviceCount", [&](Lock&) {
    const fake::Machine& machine = world().machine;
    if (machine.driver_version / 1000 < CUDART_VERSION / 1000) {
      throw Refusal{cudaErrorInsufficientDriver};
    }
    if (machine.visible.empty()) throw Refusal{cudaErrorNoDevice};
    *count = static_cast<int>(machine.visible.size());
  });
}

cudaError_t cudaGetDevice(int* device) {
  return call("cudaGetDevice", [&](Lock&) {
    const std::vector<int>& stack = world().thread().contexts;
    *device = stack.empty() ? 0 : stack.back();
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return call("cudaGetDeviceProperties", [&](Lock&) {
    std::ignore = std::snprintf(properties->name, sizeof(properties->name), "Stand-in %d",
                                world().machine.visible.at(device));
    properties->totalGlobalMem = fake::kTotalBytes;
    properties->major = 7;
    properties->minor = 5;
  });
}

cudaError_t cudaDeviceGetPCIBusId(char* address, int length, int device) {
  return call("cudaDeviceGetPCIBusId", [&](Lock&) {
    std::ignore =
        std::snprintf(address, length, "0000:%02d:00.0", world().machine.visible.at(device));
  });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return call("cudaThreadExchangeStreamCaptureMode",
              [&](Lock&) { std::swap(*mode, world().thread().capture_mode); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return call("cudaStreamCreateWithFlags", [&](Lock&) {
    *stream = &world().make_stream(world().device(), (flags & cudaStreamNonBlocking) == 0);
    ++world().handles;
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return call("cudaStreamDestroy", [&](Lock&) {
    resolve(stream).destroyed = true;
    --world().handles;
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return call("cudaStreamIsCapturing", [&](Lock&) {
    if (world().would_join_capture(resolve(stream))) throw Refusal{cudaErrorStreamCaptureImplicit};
    *status =
        resolve(stream).captured ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return call("cudaStreamWaitEvent", [&](Lock&) {
    if (!world().enqueue(resolve(stream), {awaited(event), {}, {}})) {
      world().refuse(cudaErrorStreamCaptureIsolation, "a graph waited for work outside it");
    }
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return call("cudaEventCreateWithFlags", [&](Lock&) {
    const bool sleeps = (flags & cudaEventBlockingSync) != 0;
    *event = &world().events.emplace_back(CUevent_st{world().device(), sleeps});
    ++world().handles;
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return call("cudaEventDestroy", [&](Lock&) {
    live(event).destroyed = true;
    --world().handles;
  });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return call("cudaEventRecord", [&](Lock&) {
    CUstream_st& on = resolve(stream);
    if (live(event).device != on.device) throw Refusal{cudaErrorInvalidResourceHandle};
    event->captured = !world().enqueue(on, {});
    event->clock = on.clock;
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return call("cudaEventSynchronize", [&](Lock& lock) {
    world().require_relaxed_if_capturing("cudaEventSynchronize");
    if (!event->sleeps) world().violations.insert("a wait that spins");
    world().synchronize(lock, awaited(event));
  });
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return call("cudaMemGetInfo", [&](Lock&) {
    *free = world().free_bytes(world().device());
    *total = fake::kTotalBytes;
  });
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  return call("cudaMalloc", [&](Lock&) {
    world().require_relaxed_if_capturing("cudaMalloc");
    *memory = world().allocate(world().device(), bytes);
  });
}

cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, unsigned flags) {
  return call("cudaHostAlloc", [&](Lock&) {
    world().require_relaxed_if_capturing("cudaHostAlloc");
    world().device();
    if (flags != cudaHostAllocPortable) world().violations.insert("pinned memory is not portable");
    *memory = world().allocate(kPinned, bytes);
  });
}

cudaError_t cudaFree(void* memory) {
  return call("cudaFree", [&](Lock&) { free_now("cudaFree", memory, world().device()); });
}

cudaError_t cudaFreeHost(void* memory) {
  return call("cudaFreeHost", [&](Lock&) { free_now("cudaFreeHost", memory, kPinned); });
}

cudaError_t cudaMallocAsync(void** memory, std::size_t bytes, cudaStream_t stream) {
  return call("cudaMallocAsync",
              [&](Lock&) { *memory = world().allocate(resolve(stream).device, bytes); });
}

cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream) {
  return call("cudaFreeAsync", [&](Lock&) {
    if (world().enqueue(resolve(stream), {{}, {}, [memory] { std::free(memory); }},
                        {whole_allocation(memory, world().device())})) {
      world().allocations.erase(static_cast<char*>(memory));
    }
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return call("cudaMemcpyAsync", [&](Lock&) {
    if (bytes == 0) return;
    if (kind == cudaMemcpyHostToDevice) return upload(resolve(stream), to, from, bytes);
    std::vector<Range> ranges = {{from, bytes, false}};
    if (kind == cudaMemcpyDeviceToDevice) ranges.push_back({to, bytes, true});
    world().enqueue(resolve(stream), {{}, {}, [=] { std::memcpy(to, from, bytes); }}, ranges);
  });
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
