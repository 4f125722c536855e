#pragma once

#include <cstddef>
#include <memory>

#include "core/tensors.h"
#include "device/cuda/link.h"

namespace feedline::cuda {

enum class MemoryKind : std::uint8_t { kDevice, kPinned };

/// Dropping the buffer makes no CUDA call: it only retires it, for free_retired_gpu_memory().
Buffer allocate(const std::shared_ptr<Link>& link, MemoryKind kind, std::size_t bytes);

}  // namespace feedline::cuda
