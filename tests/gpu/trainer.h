// What a test needs to play the trainer on the current GPU. Failures are exceptions.
#pragma once

#include <feedline/feedline.h>

#include <array>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <vector>

#include "gpu/kernels.h"
#include "gpu/noise.h"

namespace feedline::test {

inline void must(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

using OwnedStream = std::shared_ptr<CUstream_st>;

inline OwnedStream make_stream(unsigned flags = cudaStreamNonBlocking) {
  cudaStream_t stream = nullptr;
  must(cudaStreamCreateWithFlags(&stream, flags));
  return {stream, cudaStreamDestroy};
}

/// Holds up all that is queued on a stream after it, until it is destroyed. It gives up after some
/// seconds, so that a host which waits for that stream fails its test and does not hang.
class Gate {
 public:
  explicit Gate(cudaStream_t stream) : stream_(stream) {
    must(cudaHostAlloc(&flag_, sizeof(int), cudaHostAllocMapped));
    *released() = 0;
    must(launch_delay(kPatienceMicroseconds, released(), stream));
  }
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() {
    *released() = 1;
    cudaStreamSynchronize(stream_);
    cudaFreeHost(flag_);
  }

  bool holds() const {
    const cudaError_t status = cudaStreamQuery(stream_);
    cudaGetLastError();  // Or the next launch could be blamed for it.
    return status == cudaErrorNotReady;
  }

 private:
  static constexpr std::uint64_t kPatienceMicroseconds = 10'000'000;
  volatile int* released() const { return static_cast<volatile int*>(flag_); }

  cudaStream_t stream_;
  void* flag_ = nullptr;  // Under unified addressing, the GPU reads it at the same address.
};

/// A checksum for each batch, made by kernels whenever their stream gets to them.
class Checksums {
 public:
  explicit Checksums(std::size_t capacity) : capacity_(capacity) {
    void* memory = nullptr;
    must(cudaMalloc(&memory, capacity * sizeof(std::uint64_t)));
    sums_ = {static_cast<std::uint64_t*>(memory), cudaFree};
    must(cudaMemset(memory, 0, capacity * sizeof(std::uint64_t)));
    // A kernel's first launch loads it, which may wait for the device and so hide a race.
    must(launch_checksum(nullptr, 0, sums_.get(), nullptr));
    must(launch_delay(0, nullptr, nullptr));
    must(cudaDeviceSynchronize());
  }

  void queue(const Batch& batch, cudaStream_t stream) {
    if (count_ == capacity_) throw std::length_error("no room for another checksum");
    for (const char* name : kFields) {
      const Tensor& field = batch[name];
      must(launch_checksum(field.raw_data(), field.bytes(), sums_.get() + count_, stream));
    }
    ++count_;
  }

  std::size_t count() const { return count_; }

  /// Waits for the GPU, and compares with the first batches of `on_host`'s next epoch.
  int mismatches(Loader on_host) const {
    std::vector<std::uint64_t> sums(count_);
    must(cudaDeviceSynchronize());
    must(cudaMemcpy(sums.data(), sums_.get(), count_ * sizeof(sums[0]), cudaMemcpyDeviceToHost));
    Epoch epoch = on_host.epoch();
    int wrong = 0;
    for (const std::uint64_t sum : sums) wrong += sum == host_checksum(take(epoch)) ? 0 : 1;
    return wrong;
  }

 private:
  static constexpr std::array kFields = {"image", "label"};

  static std::uint64_t host_checksum(const Batch& batch) {
    std::uint64_t sum = 0;
    for (const char* name : kFields) {
      const auto* bytes = static_cast<const std::uint8_t*>(batch[name].raw_data());
      const std::size_t count = batch[name].bytes();
      for (std::size_t place = 0; place < count; ++place) sum += bytes[place] * weight_of(place);
    }
    return sum;
  }

  std::size_t capacity_;
  std::size_t count_ = 0;
  std::shared_ptr<std::uint64_t> sums_;
};

}  // namespace feedline::test
