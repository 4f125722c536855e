#include "core/launch.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <cstring>

namespace feedline {
namespace {

struct Launcher {
  const char* world_size;
  const char* rank;
  const char* local_rank;
  const char* local_size;
};

// The innermost first, since srun often starts torchrun. SLURM_NTASKS would be wrong: it is also
// set in a batch script that runs one plain process.
constexpr std::array<Launcher, 4> kLaunchers = {{
    {"WORLD_SIZE", "RANK", "LOCAL_RANK", "LOCAL_WORLD_SIZE"},
    {"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK",
     "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"PMI_SIZE", "PMI_RANK", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
    {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE"},
}};

/// The number that a variable starts with: SLURM writes "8(x2)" for 8 tasks on each of 2 nodes.
std::optional<int> leading_number(const char* variable) {
  const char* text = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): we never set any.
  int number = 0;
  if (text == nullptr ||
      std::from_chars(text, text + std::strlen(text), number).ec != std::errc() || number < 0) {
    return std::nullopt;
  }
  return number;
}

}  // namespace

std::optional<Launch> detect_launch() {
  std::optional<Launch> launch;
  std::optional<int> local_size;
  // A script often copies its launcher's rank and size to RANK and WORLD_SIZE, and nothing else.
  // So what one set of variables lacks comes from the next that describes the same world.
  for (const Launcher& launcher : kLaunchers) {
    const std::optional<int> world_size = leading_number(launcher.world_size);
    if (world_size.value_or(0) < 1) continue;
    if (!launch) launch = Launch{launcher.world_size, *world_size, {}, {}};
    if (launch->world_size != world_size) continue;
    if (!launch->rank) launch->rank = leading_number(launcher.rank);
    if (!launch->local_rank) launch->local_rank = leading_number(launcher.local_rank);
    if (!local_size) local_size = leading_number(launcher.local_size);
  }
  if (launch) launch->local_size = std::max(1, local_size.value_or(1));
  return launch;
}

}  // namespace feedline
