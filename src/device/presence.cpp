#include "device/presence.h"

#include <cstdlib>

#include "device/cuda/library.h"

namespace feedline {
namespace {

// Values of CUresult.
constexpr int kStubLibrary = 34;
constexpr int kNoDevice = 100;

/// CUDA_VISIBLE_DEVICES is empty, or starts with an index such as -1.
bool are_gpus_hidden() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");  // NOLINT(concurrency-mt-unsafe)
  return visible != nullptr && (*visible == '\0' || *visible == '-');
}

}  // namespace

bool is_gpu_present(const std::filesystem::path& control_node) {
  if (are_gpus_hidden()) return false;
  const cuda::Library driver("libcuda.so.1");
  const int status = cuda::Library::Function<unsigned>(driver, "cuInit")(0);
  if (status >= 0 && status != kStubLibrary) return status != kNoDevice;
  std::error_code unknown;
  return std::filesystem::exists(control_node, unknown);
}

}  // namespace feedline
