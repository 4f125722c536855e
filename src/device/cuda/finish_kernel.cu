#include "device/cuda/finish_kernel.h"

namespace feedline::cuda {
namespace {

template <typename T>
__global__ void __launch_bounds__(kBlockThreads) finish_kernel(const FinishJob job) {
  __shared__ TileLevels shared;
  const Tile tile = tile_of(job, blockIdx.x);
  load_tile(job, tile, threadIdx.x, shared);
  __syncthreads();
  store_tile<T>(job, tile, threadIdx.x, shared);
}

const void* kernel_for(DType dtype) {
  return visit_float_type(dtype, [](auto zero) {
    return reinterpret_cast<const void*>(&finish_kernel<decltype(zero)>);
  });
}

}  // namespace

cudaError_t load_finish_kernels() {
  for (const DType dtype : {DType::kFloat32, DType::kFloat16, DType::kBFloat16}) {
    cudaFuncAttributes attributes = {};
    const cudaError_t status = cudaFuncGetAttributes(&attributes, kernel_for(dtype));
    if (status != cudaSuccess) return status;
  }
  return cudaSuccess;
}

cudaError_t launch_finish_kernel(const FinishJob& job, cudaStream_t stream) {
  void* arguments[] = {const_cast<FinishJob*>(&job)};
  const auto blocks = static_cast<unsigned>(job.images * tiles_per_image(job));
  return cudaLaunchKernel(kernel_for(job.map.dtype), blocks, kBlockThreads, arguments, 0, stream);
}

}  // namespace feedline::cuda
