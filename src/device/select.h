#pragma once

#include <vector>

#include "feedline/device.h"

namespace feedline {

/// One or more devices, all GPUs or all the host. Creates no context. Throws ConfigError for a
/// wrong name, and DeviceError for a GPU that is not there or cannot be used.
std::vector<Device> select_devices(const DeviceChoice& choice);

}  // namespace feedline
