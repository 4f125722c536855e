#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

struct CUstream_st;

namespace feedline {

/// The same type as cudaStream_t. Null is the default stream.
using Stream = CUstream_st*;

/// Where a tensor's memory is.
struct Device {
  int index = -1;  ///< The CUDA ordinal, or -1 for the host.

  bool is_cuda() const { return index >= 0; }
  /// "cpu" or "cuda:N".
  std::string name() const { return is_cuda() ? "cuda:" + std::to_string(index) : "cpu"; }
  bool operator==(const Device&) const = default;
};

/// Where batches should go: "cpu", "cuda" (the calling thread's current GPU), "cuda:N", "auto", or
/// a list of devices among which each batch is split.
class DeviceChoice {
 public:
  DeviceChoice(const char* name) : names_{name} {}
  DeviceChoice(std::string name) : names_{std::move(name)} {}
  DeviceChoice(Device device) : names_{device.name()} {}
  DeviceChoice(std::vector<std::string> names) : names_(std::move(names)) {}
  DeviceChoice(std::initializer_list<std::string> names) : names_(names) {}
  DeviceChoice(std::nullptr_t) = delete;  // Or `.device = 0` would be a null string.

  const std::vector<std::string>& names() const { return names_; }

 private:
  std::vector<std::string> names_;
};

struct GpuInfo {
  Device device;
  std::string name;
  std::size_t total_bytes = 0;
  /// Zero if the driver's management library will not say, as under MIG.
  std::size_t free_bytes = 0;
};

/// The GPUs that CUDA_VISIBLE_DEVICES leaves visible. Throws DeviceError if they cannot be used.
/// It creates no context, but it starts the driver, which a child forked later cannot use.
std::vector<GpuInfo> devices();

}  // namespace feedline
