#include "device/cuda/memory.h"

#include <list>
#include <mutex>

#include "core/text.h"
#include "device/gpu.h"
#include "feedline/error.h"

namespace feedline {
namespace cuda {
namespace {

struct Allocation {
  std::shared_ptr<Link> link;
  MemoryKind kind;
  std::size_t bytes;
  void* address = nullptr;
};

// Lists, so that retiring is a splice, which cannot fail.
struct Retired {
  std::mutex mutex;
  std::list<Allocation> allocations;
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
      pinned ? "pinned host memory" : "memory on " + Device{wanted.link->context().index()}.name(),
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
  allocation.link->readers().hand_over(
      static_cast<std::byte*>(allocation.address), allocation.bytes, [](cudaEvent_t last_read) {
        check(cudaEventSynchronize(last_read), "finish the consumer's work");
      });
  allocation.link->drain();
  check(cudaFree(allocation.address), "free device memory");
}

}  // namespace

Buffer allocate(const std::shared_ptr<Link>& link, MemoryKind kind, std::size_t bytes) {
  auto owned = std::make_shared<std::list<Allocation>>(1, Allocation{link, kind, bytes});
  Allocation& allocation = owned->front();
  const Scope scope(link->context());
  const cudaError_t status = try_allocate(allocation);
  if (status == cudaErrorMemoryAllocation) throw_out_of_memory(allocation);
  check(status, "allocate memory");
  return {static_cast<std::byte*>(allocation.address), [owned](std::byte* /*data*/) {
            if (owned->front().link->context().forked()) return;
            const std::lock_guard lock(retired().mutex);
            retired().allocations.splice(retired().allocations.end(), *owned);
          }};
}

}  // namespace cuda

void free_retired_gpu_memory() {
  std::list<cuda::Allocation> allocations;
  {
    const std::lock_guard lock(cuda::retired().mutex);
    allocations.swap(cuda::retired().allocations);
  }
  // What cannot be freed belongs to a broken context or an exiting process, and goes with it.
  for (const cuda::Allocation& allocation : allocations) {
    cuda::try_in(allocation.link->context(), [&] { cuda::free_when_unused(allocation); });
  }
}

}  // namespace feedline
