// Which GPUs there are. Nothing here creates a context, so free memory comes from NVML:
// cudaMemGetInfo would need one on every GPU.
#include <array>

#include "core/text.h"
#include "device/cuda/context.h"
#include "device/cuda/library.h"
#include "device/gpu.h"

namespace feedline {
namespace {

class Nvml {
 public:
  Nvml() = default;
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml() {
    if (started_) shut_down_();
  }

  /// Zero if unknown. It goes by bus address, since NVML numbers GPUs in its own way and ignores
  /// CUDA_VISIBLE_DEVICES.
  std::size_t free_bytes(int index) const {
    std::array<char, 32> address = {};
    cuda::check(cudaDeviceGetPCIBusId(address.data(), address.size(), index), "locate a GPU");
    void* device = nullptr;
    Memory memory = {};
    if (!started_ || find_(address.data(), &device) != 0 || measure_(device, &memory) != 0)
      return 0;
    return memory.free;
  }

 private:
  struct Memory {
    std::uint64_t total, free, used;
  };
  template <typename... Arguments>
  using Function = cuda::Library::Function<Arguments...>;

  cuda::Library library_{"libnvidia-ml.so.1"};
  Function<> shut_down_{library_, "nvmlShutdown"};
  Function<const char*, void**> find_{library_, "nvmlDeviceGetHandleByPciBusId_v2"};
  Function<void*, Memory*> measure_{library_, "nvmlDeviceGetMemoryInfo"};
  bool started_ = Function<>(library_, "nvmlInit_v2")() == 0;
};

std::string version_text(int version) {
  return concat(version / 1000, ".", version % 1000 / 10);
}

}  // namespace

GpuCount count_gpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return {count, ""};
  cudaGetLastError();

  const std::string words = concat(" (", cuda::describe(status), ")");
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (status == cudaErrorInitializationError) {
    return {0, "CUDA did not start, as happens in a child forked after it was used" + words, true};
  }
  if (driver == 0 || status == cudaErrorStubLibrary)
    return {0, "no NVIDIA driver is installed" + words};
  if (status == cudaSuccess || status == cudaErrorNoDevice) {
    return {0, "none is visible; check CUDA_VISIBLE_DEVICES" + words};
  }
  if (status == cudaErrorInsufficientDriver) {
    return {
        0,
        concat("the driver supports CUDA ", version_text(driver), ", and Feedline was built with ",
               version_text(CUDART_VERSION), "; update it, or build with an older toolkit", words),
        true};
  }
  return {0, "the driver does not work" + words, true};
}

int current_gpu() {
  int index = 0;
  cuda::check(cudaGetDevice(&index), "tell the current device");
  return index;
}

std::vector<GpuInfo> devices() {
  const int count = count_gpus().count;
  if (count == 0) return {};
  const Nvml nvml;
  std::vector<GpuInfo> gpus;
  for (int index = 0; index < count; ++index) {
    cudaDeviceProp properties = {};
    cuda::check(cudaGetDeviceProperties(&properties, index), "describe a GPU");
    gpus.push_back({{index}, properties.name, properties.totalGlobalMem, nvml.free_bytes(index)});
  }
  return gpus;
}

}  // namespace feedline
