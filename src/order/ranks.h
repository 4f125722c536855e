#pragma once

#include "feedline/options.h"

namespace feedline {

struct Ranks {
  int rank = 0;
  int world_size = 1;
};

/// This process's place, from the options and the launcher. Throws ConfigError.
Ranks resolve_ranks(const LoaderOptions& options);

}  // namespace feedline
