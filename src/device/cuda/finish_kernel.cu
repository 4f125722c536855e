#include "device/cuda/finish_kernel.h"

namespace feedline::cuda {
namespace {

template <typename T, bool kEdits>
__global__ void __launch_bounds__(kBlockThreads) finish_kernel(const FinishJob job) {
  __shared__ SharedTiles<kEdits> shared;
  const Tile tile = tile_of<kEdits>(job, blockIdx.x);
  load_tile(job, tile, threadIdx.x, shared);
  __syncthreads();
  store_tile<T>(job, tile, threadIdx.x, shared);
}

const void* kernel_for(DType dtype, bool edits) {
  return visit_float_type(dtype, [edits](auto zero) {
    return reinterpret_cast<const void*>(edits ? &finish_kernel<decltype(zero), true>
                                               : &finish_kernel<decltype(zero), false>);
  });
}

}  // namespace

cudaError_t load_finish_kernels() {
  for (const DType dtype : {DType::kFloat32, DType::kFloat16, DType::kBFloat16}) {
    for (const bool edits : {false, true}) {
      cudaFuncAttributes attributes = {};
      const cudaError_t status = cudaFuncGetAttributes(&attributes, kernel_for(dtype, edits));
      if (status != cudaSuccess) return status;
    }
  }
  return cudaSuccess;
}

cudaError_t launch_finish_kernel(const FinishJob& job, cudaStream_t stream) {
  void* arguments[] = {const_cast<FinishJob*>(&job)};
  const auto blocks = static_cast<unsigned>(job.images * tiles_per_image(job));
  return cudaLaunchKernel(kernel_for(job.map.dtype, !job.edits.empty()), blocks, kBlockThreads,
                          arguments, 0, stream);
}

}  // namespace feedline::cuda
