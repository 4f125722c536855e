#pragma once

#include "feedline/detail/framework.h"

namespace feedline {

/// Empty if no framework is set.
detail::FrameworkState framework_state();

/// Returns false if no framework is set.
bool release_framework_cache();

}  // namespace feedline
