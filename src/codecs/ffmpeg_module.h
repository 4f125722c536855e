#pragma once

#include "ffmpeg/module.h"

namespace feedline {

/// Loads the module on the first call. If that fails, each call throws a ConfigError that says what
/// to install.
const ffmpeg::Module& ffmpeg_module();

}  // namespace feedline
