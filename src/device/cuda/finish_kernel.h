#pragma once

#include <cuda_runtime_api.h>

#include "device/cuda/finish_tile.h"

namespace feedline::cuda {

/// CUDA loads a kernel at its first use, which can wait for the whole device. This gets that over
/// with, and fails if the build has no code for the GPU.
cudaError_t load_finish_kernels();

cudaError_t launch_finish_kernel(const FinishJob& job, cudaStream_t stream);

}  // namespace feedline::cuda
