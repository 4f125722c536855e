#include "device/cuda/gpu_state.h"

#include <mutex>
#include <utility>

#include "core/text.h"
#include "device/cuda/finish_kernel.h"
#include "feedline/error.h"

namespace feedline::cuda {
namespace {

/// Far more than the kernels and a stream take.
constexpr std::size_t kBytesToStart = std::size_t{64} << 20U;

bool is_nearly_full() {
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  check(cudaMemGetInfo(&free_bytes, &total_bytes), "tell how much memory is free");
  return free_bytes < kBytesToStart;
}

bool means_no_code(cudaError_t status) {
  return status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction ||
         status == cudaErrorUnsupportedPtxVersion;
}

[[noreturn]] void throw_no_code(int index, cudaError_t status) {
  cudaGetLastError();
  cudaDeviceProp gpu = {};
  check(cudaGetDeviceProperties(&gpu, index), "describe a GPU");
  throw DeviceError(concat("this Feedline has no code for ", Device{index}.name(), ", a ",
                           std::string(gpu.name), " of compute capability ", gpu.major, ".",
                           gpu.minor, " (", describe(status),
                           "). Build it with CUDAARCHS=", gpu.major, gpu.minor,
                           R"( and a toolkit that supports that GPU, or pass device="cpu".)"));
}

[[noreturn]] void throw_no_room(int index, cudaError_t status) {
  cudaGetLastError();
  throw DeviceError(concat("out of memory on ", Device{index}.name(),
                           ": there is no room for Feedline's kernels (", describe(status),
                           "). Free some, or choose another device."));
}

}  // namespace

EventPool::~EventPool() {
  try_in(context_, [&] {
    const MutexLock lock(mutex_);
    for (cudaEvent_t event : idle_) check(cudaEventDestroy(event), "destroy an event");
  });
}

Event EventPool::take() {
  cudaEvent_t event = nullptr;
  {
    const MutexLock lock(mutex_);
    if (idle_.empty()) {
      idle_.reserve(created_ + 1);  // An event returns in a deleter, which must not throw.
      check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming | cudaEventBlockingSync),
            "create an event");
      ++created_;
    } else {
      event = idle_.back();
      idle_.pop_back();
    }
  }
  return {event, [pool = shared_from_this()](cudaEvent_t returned) {
            if (pool->context_.forked()) return;
            const MutexLock lock(pool->mutex_);
            pool->idle_.push_back(returned);
          }};
}

bool is_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  const cudaError_t status = cudaStreamIsCapturing(stream, &capture);
  // The legacy stream, while a blocking one captures.
  if (status == cudaErrorStreamCaptureImplicit) {
    cudaGetLastError();
    return true;
  }
  check(status, "query the consumer's stream");
  return capture != cudaStreamCaptureStatusNone;
}

void ReaderTracker::release(Buffer buffer, std::vector<cudaStream_t> streams) {
  const MutexLock lock(mutex_);
  unrecorded_.push_back({std::move(buffer), std::move(streams)});
  record_all();
}

void ReaderTracker::retry() {
  const MutexLock lock(mutex_);
  record_all();
}

void ReaderTracker::report_fault() {
  const MutexLock lock(mutex_);
  if (fault_) std::rethrow_exception(std::exchange(fault_, nullptr));
}

void ReaderTracker::record_all() {
  for (Dropped& dropped : unrecorded_) {
    std::erase_if(dropped.streams, [&](cudaStream_t stream) {
      mutex_.assume_held();
      return try_record(dropped.buffer.get(), stream);
    });
  }
  std::erase_if(unrecorded_, [](const Dropped& dropped) { return dropped.streams.empty(); });
}

bool ReaderTracker::try_record(const std::byte* buffer, cudaStream_t stream) {
  try {
    if (is_capturing(stream)) return false;
    Event event = events_->take();
    check(cudaEventRecord(event.get(), stream),
          "record an event on the consumer's stream, which must be on the batch's GPU");
    // Another thread may have begun a capture since the first look. The event would then belong
    // to its graph, and a wait for it would draw the copy stream in.
    if (is_capturing(stream)) return false;
    recorded_.emplace(buffer, std::move(event));
    return true;
  } catch (const std::exception&) {
    fault_ = std::current_exception();
    return false;  // The buffer stays out of use.
  }
}

Event ReaderTracker::first_event(const std::byte* start, std::size_t bytes) {
  const MutexLock lock(mutex_);
  const auto first = recorded_.lower_bound(start);
  return first != recorded_.end() && std::less<>()(first->first, start + bytes) ? first->second
                                                                                : nullptr;
}

void ReaderTracker::forget_first_event(const std::byte* start) {
  const MutexLock lock(mutex_);
  recorded_.erase(recorded_.lower_bound(start));
}

GpuState::GpuState(int index)
    : context_(index), events_(std::make_shared<EventPool>(context_)), readers_(events_) {
  const ContextScope scope(context_);
  // A kernel that finds no room is not reported as a lack of memory, so room is made first.
  if (is_nearly_full()) release_framework_cache();
  refuse_if_unloading();
  const cudaError_t loaded = load_finish_kernels();
  static std::once_flag first_context;
  std::call_once(first_context, stop_calls_at_exit);
  if (means_no_code(loaded)) throw_no_code(index, loaded);
  if (loaded != cudaSuccess && !is_unloading() && is_nearly_full()) throw_no_room(index, loaded);
  check(loaded, "load Feedline's kernels on this GPU");
  check(cudaStreamCreateWithFlags(&copy_stream_, cudaStreamNonBlocking), "create a stream");
}

GpuState::~GpuState() {
  try_in(context_, [&] { cudaStreamDestroy(copy_stream_); });
}

void GpuState::drain() {
  // cudaStreamSynchronize would spin.
  const Event drained = events_->take();
  check(cudaEventRecord(drained.get(), copy_stream_), "record an event");
  check(cudaEventSynchronize(drained.get()), "finish its copies");
}

}  // namespace feedline::cuda
