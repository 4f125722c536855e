// What a launcher, such as torchrun, srun or mpirun, or a process group says about this process.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

namespace feedline {

struct Launch {
  std::string_view size_variable;  ///< Where world_size came from, for messages.
  int world_size = 1;
  std::optional<int> rank = {};
  std::optional<int> local_rank = {};
  int local_size = 1;  ///< Ranks on this machine. It is estimated if nothing states it.
  std::optional<int> cpus_per_rank = {};  ///< If the launcher set some aside for each.
};

/// Nothing if no launcher started this process, and it is in no process group.
std::optional<Launch> detect_launch();

struct ProcessGroup {
  int rank = 0;
  int size = 1;           ///< A group of one says nothing of the launch.
  std::string host = {};  ///< Where its ranks meet. Empty for a file.
};

/// A framework's group counts before any variable. Safe from any thread.
void set_process_group(ProcessGroup group);

/// The nearest ancestor that is not a part of this rank, as a wrapper script is.
pid_t find_launcher_process();

}  // namespace feedline
