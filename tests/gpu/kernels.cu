#include "gpu/kernels.h"

namespace feedline::test {
namespace {

constexpr int kThreads = 256;

__global__ void checksum(const std::uint8_t* bytes, std::size_t count, unsigned long long* sum) {
  unsigned long long share = 0;
  for (std::size_t place = threadIdx.x; place < count; place += kThreads) {
    share += bytes[place] * weight_of(place);
  }
  atomicAdd(sum, share);
}

__device__ std::uint64_t nanoseconds() {
  std::uint64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void delay(std::uint64_t microseconds, const volatile int* released) {
  const std::uint64_t end = nanoseconds() + 1000 * microseconds;
  while (nanoseconds() < end && (released == nullptr || *released == 0)) {
#if __CUDA_ARCH__ >= 700  // Pascal cannot sleep.
    __nanosleep(1000);
#endif
  }
}

}  // namespace

cudaError_t launch_checksum(const void* bytes, std::size_t count, std::uint64_t* sum,
                            cudaStream_t stream) {
  checksum<<<1, kThreads, 0, stream>>>(static_cast<const std::uint8_t*>(bytes), count,
                                       reinterpret_cast<unsigned long long*>(sum));
  return cudaGetLastError();
}

cudaError_t launch_delay(std::uint64_t microseconds, const volatile int* released,
                         cudaStream_t stream) {
  delay<<<1, 1, 0, stream>>>(microseconds, released);
  return cudaGetLastError();
}

}  // namespace feedline::test
