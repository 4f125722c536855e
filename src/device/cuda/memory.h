// Device and pinned memory, and the storage through which a tensor holds it.
#pragma once

#include <cstddef>
#include <memory>

#include "core/tensors.h"
#include "device/cuda/gpu_state.h"
#include "device/gpu.h"

namespace feedline::cuda {

/// Dropping the buffer makes no CUDA call: it only retires it, for free_retired_gpu_memory().
Buffer allocate(const std::shared_ptr<GpuState>& gpu, MemoryKind kind, std::size_t bytes);

/// Storage for a pooled device buffer. `written` is the event after the buffer's write, and must
/// expire only once it has passed; so a tensor that is kept for long keeps no event.
std::shared_ptr<detail::Storage> device_storage(std::shared_ptr<GpuState> gpu, Buffer buffer,
                                                std::weak_ptr<CUevent_st> written);

}  // namespace feedline::cuda
