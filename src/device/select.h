// Which device a loader uses: what this process was given, and what its framework has chosen.
#pragma once

#include <filesystem>
#include <vector>

#include "feedline/detail/framework.h"
#include "feedline/device.h"

namespace feedline {

/// One or more devices, all GPUs or all the host. Creates no context. Throws ConfigError for a
/// wrong name, and DeviceError for a GPU that is not there or cannot be used.
std::vector<Device> select_devices(const DeviceChoice& choice);

/// Whether this process has been given an NVIDIA GPU, usable or not. It needs no CUDA runtime.
/// `control_node` is the kernel driver's, which decides when the driver's library cannot be loaded.
bool is_gpu_present(const std::filesystem::path& control_node = "/dev/nvidiactl");

/// What the training framework says of its GPUs. Empty if no framework is set.
detail::FrameworkState framework_state();

/// Asks it to free the GPU memory that it keeps for reuse. Returns false if no framework is set.
bool release_framework_cache();

}  // namespace feedline
