// The GPU layer of a build without the CUDA toolkit.
#include "device/gpu.h"
#include "device/select.h"
#include "feedline/error.h"

namespace feedline {

GpuCount count_gpus() {
  return {0, "this Feedline was built without CUDA; build it again with the toolkit's nvcc on PATH",
          is_gpu_present()};
}

std::vector<GpuInfo> describe_gpus(int /*count*/) {
  return {};
}

std::optional<int> current_gpu() {
  return std::nullopt;
}

bool has_context(int /*index*/) {
  return false;
}

std::shared_ptr<Gpu> open_gpu(int /*index*/) {
  throw DeviceError(count_gpus().why_none);
}

void free_retired_gpu_memory() {}

void push_profiler_range(const char* /*name*/) noexcept {}

void pop_profiler_range() noexcept {}

}  // namespace feedline
