// A trainer's kernels, as far as the loader can tell: they are slow, and they read batches.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace feedline::test {

/// A checksum is the sum of each byte times the weight of its place.
__host__ __device__ inline std::uint64_t weight_of(std::uint64_t place) {
  return (place * place + 2 * place + 1) * 0x9e3779b97f4a7c15U;
}

/// Adds the checksum of `bytes` to `*sum`.
cudaError_t launch_checksum(const void* bytes, std::size_t count, std::uint64_t* sum,
                            cudaStream_t stream);

/// Occupies `stream` for so long, or until `*released` is not zero. `released` may be null.
cudaError_t launch_delay(std::uint64_t microseconds, const volatile int* released,
                         cudaStream_t stream);

}  // namespace feedline::test
