// What torchrun, srun or mpirun says about this process, through the environment.
#pragma once

#include <optional>
#include <string_view>

namespace feedline {

struct Launch {
  std::string_view size_variable;  ///< Where world_size came from, for messages.
  int world_size = 1;
  std::optional<int> rank;
  std::optional<int> local_rank;
  int local_size = 1;  ///< Ranks on this machine.
};

/// Nothing if no launcher started this process.
std::optional<Launch> detect_launch();

}  // namespace feedline
