#pragma once

#include <cstddef>
#include <memory>

#include "core/tensors.h"
#include "device/cuda/link.h"

namespace feedline::cuda {

/// As the allocate_ functions of Gpu describe them.
enum class MemoryKind : std::uint8_t { kDevice, kSpare, kPinned };

/// Dropping the buffer makes no CUDA call: it only retires it, for free_retired_gpu_memory().
Buffer allocate(const std::shared_ptr<Link>& link, MemoryKind kind, std::size_t bytes);

}  // namespace feedline::cuda
