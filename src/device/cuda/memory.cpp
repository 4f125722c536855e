#include "device/cuda/memory.h"

#include <algorithm>
#include <list>
#include <tuple>
#include <utility>
#include <vector>

#include "core/text.h"
#include "feedline/detail/mutex.h"
#include "feedline/error.h"

namespace feedline {
namespace cuda {
namespace {

struct Allocation {
  std::shared_ptr<GpuState> gpu;
  MemoryKind kind;
  std::size_t bytes;
  void* address = nullptr;
};

// A buffer retires in its deleter, which must not throw, and a splice does not.
struct Retired {
  Mutex mutex;
  std::list<Allocation> allocations GUARDED_BY(mutex);
};

Retired& retired() {
  static auto* const instance = new Retired;  // Never destroyed: CUDA is gone by then.
  return *instance;
}

[[noreturn]] void throw_out_of_memory(const Allocation& wanted) {
  cudaGetLastError();
  const bool pinned = wanted.kind == MemoryKind::kPinned;
  throw DeviceError(concat(
      "out of ",
      pinned ? "pinned host memory" : "memory on " + Device{wanted.gpu->context().index()}.name(),
      ": could not allocate ", bytes_text(wanted.bytes), " (", describe(cudaErrorMemoryAllocation),
      "). Lower batch_size or prefetch",
      pinned ? "."
             : R"(, pass dtype="bfloat16" to Normalize, or hold fewer batches and call trim().)"));
}

cudaError_t try_allocate(Allocation& wanted) {
  if (wanted.kind == MemoryKind::kPinned) {
    return cudaHostAlloc(&wanted.address, wanted.bytes, cudaHostAllocPortable);
  }
  const auto on_device = [&] { return cudaMalloc(&wanted.address, wanted.bytes); };
  return wanted.kind == MemoryKind::kSpare ? on_device() : retry_if_out_of_memory(on_device);
}

void free_when_unused(const Allocation& allocation) {
  if (allocation.kind == MemoryKind::kPinned) {
    // No copy reads it: a transfer holds its host buffers until it has passed.
    check(cudaFreeHost(allocation.address), "free pinned memory");
    return;
  }
  // cudaFree may wait for the device, but does not promise to.
  allocation.gpu->readers().consume_events(
      static_cast<std::byte*>(allocation.address), allocation.bytes, [](cudaEvent_t last_read) {
        check(cudaEventSynchronize(last_read), "finish the consumer's work");
      });
  allocation.gpu->drain();
  check(cudaFree(allocation.address), "free device memory");
}

/// A handle that means the same on the thread that drops the tensor. The per-thread stream does
/// not, but the legacy stream waits for every thread's.
cudaStream_t for_any_thread(Stream stream) {
  return stream == nullptr || stream == cudaStreamPerThread ? cudaStreamLegacy : stream;
}

class DeviceStorage final : public detail::Storage {
 public:
  DeviceStorage(std::shared_ptr<GpuState> gpu, Buffer buffer, std::weak_ptr<CUevent_st> written)
      : gpu_(std::move(gpu)),
        buffer_(std::make_unique<Buffer>(std::move(buffer))),
        written_(std::move(written)) {}

  ~DeviceStorage() override {
    if (streams_.empty()) return;
    std::vector<cudaStream_t> streams = std::move(streams_);
    const bool guarded =
        try_in(gpu_->context(), [&] { gpu_->readers().release(*buffer_, std::move(streams)); });
    // Nothing would keep a writer from overtaking the readers, so the buffer must never return.
    if (!guarded) std::ignore = buffer_.release();
  }

  Device device() const override { return {gpu_->context().index()}; }
  std::byte* data() const override { return buffer_->get(); }

  void make_wait(Stream stream) override {
    const Event written = written_.lock();
    if (!written) return;
    const ContextScope scope(gpu_->context());
    if (is_capturing(stream)) {
      // A graph cannot depend on work outside it. This is the one case where the host waits.
      check(cudaEventSynchronize(written.get()), "finish copying a batch");
    } else {
      check(cudaStreamWaitEvent(stream, written.get(), 0), "make the consumer's stream wait");
    }
  }

  void add_reader(Stream stream) override {
    gpu_->context().refuse_if_forked();
    const MutexLock lock(mutex_);
    cudaStream_t reader = for_any_thread(stream);
    if (std::find(streams_.begin(), streams_.end(), reader) == streams_.end())
      streams_.push_back(reader);
  }

  Buffer clone(const void* from, std::size_t bytes, Stream stream) override {
    if (bytes == 0) return {};
    add_reader(stream);
    make_wait(stream);
    const ContextScope scope(gpu_->context());
    void* memory = nullptr;
    check(retry_if_out_of_memory([&] { return cudaMallocAsync(&memory, bytes, stream); }),
          concat("allocate ", bytes_text(bytes), " for a copy of a tensor").c_str());
    Buffer copy(static_cast<std::byte*>(memory),
                [context = gpu_->context(), owner = for_any_thread(stream)](std::byte* data) {
                  try_in(context, [&] {
                    if (is_capturing(owner)) return;  // Better lost than freed at each replay.
                    check(cudaFreeAsync(data, owner), "free a copy of a tensor");
                  });
                });
    check(cudaMemcpyAsync(memory, from, bytes, cudaMemcpyDeviceToDevice, stream), "copy a tensor");
    return copy;
  }

  Buffer clone_to_host(const void* from, std::size_t bytes) override {
    const ContextScope scope(gpu_->context());
    Buffer copy = allocate_host(bytes);
    // On the stream that wrote the buffer, so it comes after that write.
    check(cudaMemcpyAsync(copy.get(), from, bytes, cudaMemcpyDeviceToHost, gpu_->copy_stream()),
          "copy a tensor to the host");
    gpu_->drain();
    return copy;
  }

 private:
  std::shared_ptr<GpuState> gpu_;
  std::unique_ptr<Buffer> buffer_;
  std::weak_ptr<CUevent_st> written_;
  Mutex mutex_;
  std::vector<cudaStream_t> streams_ GUARDED_BY(mutex_);
};

}  // namespace

Buffer allocate(const std::shared_ptr<GpuState>& gpu, MemoryKind kind, std::size_t bytes) {
  auto owned = std::make_shared<std::list<Allocation>>(1, Allocation{gpu, kind, bytes});
  Allocation& allocation = owned->front();
  const ContextScope scope(gpu->context());
  const cudaError_t status = try_allocate(allocation);
  if (status == cudaErrorMemoryAllocation) throw_out_of_memory(allocation);
  check(status, "allocate memory");
  return {static_cast<std::byte*>(allocation.address), [owned](std::byte* /*data*/) {
            if (owned->front().gpu->context().forked()) return;
            const MutexLock lock(retired().mutex);
            retired().allocations.splice(retired().allocations.end(), *owned);
          }};
}

std::shared_ptr<detail::Storage> device_storage(std::shared_ptr<GpuState> gpu, Buffer buffer,
                                                std::weak_ptr<CUevent_st> written) {
  return std::make_shared<DeviceStorage>(std::move(gpu), std::move(buffer), std::move(written));
}

}  // namespace cuda

void free_retired_gpu_memory() {
  std::list<cuda::Allocation> allocations;
  {
    const MutexLock lock(cuda::retired().mutex);
    allocations.swap(cuda::retired().allocations);
  }
  // What cannot be freed belongs to a broken context or an exiting process, and goes with it.
  for (const cuda::Allocation& allocation : allocations) {
    cuda::try_in(allocation.gpu->context(), [&] { cuda::free_when_unused(allocation); });
  }
}

}  // namespace feedline
