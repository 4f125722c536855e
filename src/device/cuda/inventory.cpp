// Which GPUs there are. Nothing here creates a context, so free memory comes from NVML:
// cudaMemGetInfo would need one on every GPU.
#include <array>
#include <mutex>

#include "core/text.h"
#include "device/cuda/context.h"
#include "device/driver_library.h"
#include "device/gpu.h"
#include "device/select.h"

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
  using Function = DriverLibrary::Function<Arguments...>;

  DriverLibrary library_{"libnvidia-ml.so.1"};
  Function<> shut_down_{library_, "nvmlShutdown"};
  Function<const char*, void**> find_{library_, "nvmlDeviceGetHandleByPciBusId_v2"};
  Function<void*, Memory*> measure_{library_, "nvmlDeviceGetMemoryInfo"};
  bool started_ = Function<>(library_, "nvmlInit_v2")() == 0;
};

std::string version_text(int version) {
  return concat(version / 1000, ".", version % 1000 / 10);
}

/// Why cudaGetDeviceCount found no GPU.
std::string explain_no_gpu(cudaError_t status) {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (status == cudaErrorInitializationError) {
    return "CUDA did not start, as happens in a child forked after it was used";
  }
  if (status == cudaErrorStubLibrary) {
    return "libcuda.so.1 is the toolkit's stub and no NVIDIA driver; check LD_LIBRARY_PATH";
  }
  if (driver == 0) return "no NVIDIA driver is installed, or its libcuda.so.1 cannot be loaded";
  if (status == cudaSuccess || status == cudaErrorNoDevice) {
    return "none is visible; check CUDA_VISIBLE_DEVICES";
  }
  if (status == cudaErrorInsufficientDriver) {
    return concat("the driver supports CUDA ", version_text(driver),
                  ", and Feedline was built with ", version_text(CUDART_VERSION),
                  "; update it, or build with an older toolkit");
  }
  return "the driver does not work; see what nvidia-smi says";
}

}  // namespace

GpuCount count_gpus() {
  const cuda::RuntimeGuard guard;
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  static std::once_flag started;
  std::call_once(started, cuda::stop_calls_at_exit);
  if (status == cudaErrorCudartUnloading) cuda::check(status, "count the GPUs");
  if (status == cudaSuccess && count > 0) return {count, ""};
  cudaGetLastError();
  return {0, concat(explain_no_gpu(status), " (", cuda::describe(status), ")"),
          status != cudaSuccess && status != cudaErrorNoDevice && is_gpu_present()};
}

std::vector<GpuInfo> describe_gpus(int count) {
  if (count == 0) return {};
  const cuda::RuntimeGuard guard;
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
