#pragma once

#include <filesystem>

namespace feedline {

/// Whether this process has been given an NVIDIA GPU, usable or not. It needs no CUDA runtime.
/// `control_node` is the kernel driver's, which decides when the driver's library cannot be loaded.
bool is_gpu_present(const std::filesystem::path& control_node = "/dev/nvidiactl");

}  // namespace feedline
