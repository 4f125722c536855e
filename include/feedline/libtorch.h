// Batches as libtorch tensors. Opt-in: feedline.h does not include it, and the program that does
// links libtorch itself (and c10_cuda, if its libtorch has CUDA). Including it also makes unset
// seeds follow libtorch's generator, and "cuda" and "auto" its device, and lets a loader release
// libtorch's cache on a full GPU.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>

#if __has_include(<c10/cuda/impl/cuda_cmake_macros.h>) && __has_include(<cuda_runtime_api.h>)
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAStream.h>
#define FEEDLINE_LIBTORCH_HAS_CUDA
#endif

#include <algorithm>
#include <map>
#include <string>

#include "feedline/batch.h"
#include "feedline/detail/framework.h"
#include "feedline/error.h"

namespace feedline {

namespace detail {

inline std::uint64_t draw_libtorch_seed() {
  return at::empty({}, at::kLong).random_().item<std::int64_t>();
}

inline const bool kSeedSourceIsSet = (set_seed_source(draw_libtorch_seed), true);

#ifdef FEEDLINE_LIBTORCH_HAS_CUDA
inline FrameworkState libtorch_state() {
  auto* allocator = c10::cuda::CUDACachingAllocator::get();
  FrameworkState state;
  if (!allocator->initialized()) return state;
  state.current_gpu = c10::cuda::current_device();
  std::int64_t most = 0;
  for (c10::DeviceIndex gpu = 0; gpu < c10::cuda::device_count(); ++gpu) {
    const std::int64_t bytes = allocator->getDeviceStats(gpu).allocated_bytes[0].current;
    if (bytes > most) state.busiest_gpu = gpu;
    most = std::max(most, bytes);
  }
  return state;
}

inline void release_libtorch_cache() noexcept {
  try {
    c10::cuda::CUDACachingAllocator::emptyCache();
  } catch (const std::exception&) {
    return;  // It may refuse during a graph capture. The loader then reports the full GPU.
  }
}

inline constexpr Framework kLibtorch = {libtorch_state, release_libtorch_cache};
inline const bool kLibtorchIsSet = (set_framework(&kLibtorch), true);
#endif

}  // namespace detail

inline at::ScalarType to_torch(DType dtype) {
  switch (dtype) {
    case DType::kBool: return at::kBool;
    case DType::kUInt8: return at::kByte;
    case DType::kUInt16: return at::kUInt16;
    case DType::kUInt32: return at::kUInt32;
    case DType::kUInt64: return at::kUInt64;
    case DType::kInt8: return at::kChar;
    case DType::kInt16: return at::kShort;
    case DType::kInt32: return at::kInt;
    case DType::kInt64: return at::kLong;
    case DType::kFloat16: return at::kHalf;
    case DType::kBFloat16: return at::kBFloat16;
    case DType::kFloat32: return at::kFloat;
    case DType::kFloat64: return at::kDouble;
    case DType::kComplex64: return at::kComplexFloat;
    case DType::kComplex128: return at::kComplexDouble;
  }
  throw ConfigError("libtorch has no such dtype");
}

inline at::Device to_torch(Device device) {
  if (!device.is_cuda()) return at::kCPU;
  return {at::kCUDA, static_cast<at::DeviceIndex>(device.index)};
}

/// A view, which keeps the memory from reuse for as long as it or any view of it lives. On a GPU it
/// is safe on libtorch's current stream for that device. For another stream call `tensor`'s
/// record_stream: libtorch's does nothing for memory that it did not allocate.
inline at::Tensor to_torch(const Tensor& tensor) {
  const at::Device device = to_torch(tensor.device());
  if (device.is_cuda()) {
#ifdef FEEDLINE_LIBTORCH_HAS_CUDA
    tensor.record_stream(c10::cuda::getCurrentCUDAStream(device.index()).stream());
#else
    throw DeviceError(
        "a tensor on a GPU needs a libtorch with CUDA, and CUDA's headers on the include path");
#endif
  }
  return at::for_blob(tensor.raw_data(), tensor.shape())
      .strides(tensor.strides())
      .deleter([owner = tensor.storage()](void* /*data*/) mutable { owner.reset(); })
      .options(at::TensorOptions(to_torch(tensor.dtype())).device(device))
      .target_device(device)
      .make_tensor();
}

/// A view of each field but text and bytes. For a batch on several devices, pass each of its parts.
inline std::map<std::string, at::Tensor> to_torch(const Batch& batch) {
  std::map<std::string, at::Tensor> fields;
  for (const std::string& name : batch.names()) {
    if (!is_string(batch.kind(name))) fields.emplace(name, to_torch(batch[name]));
  }
  return fields;
}

}  // namespace feedline
