// The stand-in for libnvidia-ml.so.1. It sees every GPU, visible to CUDA or not.
#include "cuda/stand_in/fake_cuda.h"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int nvmlInit_v2() {
  return fake::nvml_call("nvmlInit");
}

int nvmlShutdown() {
  return fake::nvml_call("nvmlShutdown");
}

int nvmlDeviceGetHandleByPciBusId_v2(const char* address, std::size_t** device) {
  return fake::nvml_find(address, device);
}

int nvmlDeviceGetMemoryInfo(const std::size_t* device, std::uint64_t* total_free_used) {
  total_free_used[0] = fake::kTotalBytes;
  total_free_used[1] = *device;
  total_free_used[2] = fake::kTotalBytes - *device;
  return fake::nvml_call("nvmlDeviceGetMemoryInfo");
}
}
// NOLINTEND(readability-identifier-naming)
