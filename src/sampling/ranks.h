#pragma once

#include "feedline/options.h"
#include "feedline/sampler.h"

namespace feedline {

/// This process's place, from the options and the launcher. Throws ConfigError.
Ranks resolve_ranks(const LoaderOptions& options);

}  // namespace feedline
