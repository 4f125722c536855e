#include "core/launch.h"

#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <set>
#include <utility>

#include "core/text.h"
#include "feedline/detail/mutex.h"

namespace feedline {
namespace {

struct Launcher {
  const char* world_size;
  const char* rank;
  const char* local_rank;
  const char* local_size;
  const char* cpus_per_rank = nullptr;
  bool may_be_slurms = false;
};

// The innermost first, since srun often starts torchrun. SLURM_NTASKS would be wrong: it is also
// set in a batch script that runs one plain process.
constexpr std::array<Launcher, 5> kLaunchers = {{
    {"WORLD_SIZE", "RANK", "LOCAL_RANK", "LOCAL_WORLD_SIZE"},
    {"WORLD_SIZE", "RANK", "LOCAL_RANK", "LOCAL_SIZE"},  // DeepSpeed's.
    {"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK",
     "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"PMI_SIZE", "PMI_RANK", "MPI_LOCALRANKID", "MPI_LOCALNRANKS", nullptr, true},
    {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE",
     "SLURM_CPUS_PER_TASK", true},
}};

std::string_view text_of(const char* variable) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): we never set any.
  const char* text = variable == nullptr ? nullptr : std::getenv(variable);
  return text == nullptr ? "" : text;
}

/// The number that a variable starts with: SLURM writes "8(x2)" for 8 tasks on each of 2 nodes.
std::optional<int> leading_number(const char* variable) {
  const std::string_view text = text_of(variable);
  int number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc() ||
      number < 0) {
    return std::nullopt;
  }
  return number;
}

/// `srun -n8 --pty bash` gives task 0 a terminal, and the other shells end at once. What is typed
/// there inherits the variables of eight tasks, but runs as a job of the shell's, in a process
/// group of its own. MPI's own launcher, if that is what was typed, is known by its local size.
bool was_typed_into_srun() {
  return leading_number("SLURM_PTY_PORT") && leading_number("SLURM_PROCID").value_or(0) == 0 &&
         leading_number("SLURM_TASK_PID") != getpgrp() && !leading_number("MPI_LOCALNRANKS");
}

/// By their device files, since asking the driver would start it, and a forked child could not.
int count_gpu_files() {
  glob_t found = {};
  glob("/dev/nvidia[0-9]*", GLOB_NOSORT, nullptr, &found);  // NOLINT(concurrency-mt-unsafe)
  const auto count = static_cast<int>(found.gl_pathc);
  globfree(&found);
  return count;
}

/// Guesses the local size for Lightning's launcher and mp.spawn, which do not state it.
int estimate_local_size(const Launch& launch, const ProcessGroup& group) {
  const std::string_view host = group.host.empty() ? text_of("MASTER_ADDR") : group.host;
  if (host == "localhost" || host == "::1" || host.starts_with("127.")) return launch.world_size;
  static const int gpus = count_gpu_files();
  if (gpus == 0 && host.empty() && group.size > 1) return launch.world_size;
  return std::min(std::max(gpus, launch.local_rank.value_or(0) + 1), launch.world_size);
}

struct KnownGroup {
  Mutex mutex;
  ProcessGroup group GUARDED_BY(mutex);
};

KnownGroup& known_group() {
  static auto* const instance = new KnownGroup;  // Never destroyed: threads may outlive main.
  return *instance;
}

ProcessGroup process_group() {
  const MutexLock lock(known_group().mutex);
  return known_group().group;
}

/// Whether a process was started with the same rank's variables as this one has.
bool is_same_rank(pid_t process, int world_size) {
  std::ifstream file(concat("/proc/", process, "/environ"));
  std::set<std::string> entries;
  for (std::string entry; std::getline(file, entry, '\0');) entries.insert(entry);
  return std::any_of(kLaunchers.begin(), kLaunchers.end(), [&](const Launcher& launcher) {
    return entries.contains(concat(launcher.world_size, '=', world_size)) &&
           entries.contains(concat(launcher.rank, '=', text_of(launcher.rank)));
  });
}

/// Zero if it is unknown.
pid_t parent_of(pid_t process) {
  std::ifstream file(concat("/proc/", process, "/status"));
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("PPid:")) return std::stoi(line.substr(5));
  }
  return 0;
}

}  // namespace

std::optional<Launch> detect_launch() {
  const ProcessGroup group = process_group();
  std::optional<Launch> launch;
  if (group.size > 1) launch = Launch{"torch.distributed", group.size, group.rank};
  std::optional<int> local_size;
  // A script often copies its launcher's rank and size to RANK and WORLD_SIZE, and nothing else.
  // So what one set of variables lacks comes from the next that describes the same world.
  for (const Launcher& launcher : kLaunchers) {
    const std::optional<int> world_size = leading_number(launcher.world_size);
    if (world_size.value_or(0) < 1 || (launcher.may_be_slurms && was_typed_into_srun())) continue;
    if (!launch) launch = Launch{launcher.world_size, *world_size};
    if (launch->world_size != world_size) continue;
    if (!launch->rank) launch->rank = leading_number(launcher.rank);
    if (!launch->local_rank) launch->local_rank = leading_number(launcher.local_rank);
    if (!launch->cpus_per_rank) launch->cpus_per_rank = leading_number(launcher.cpus_per_rank);
    if (!local_size) local_size = leading_number(launcher.local_size);
  }
  if (!launch) return launch;
  launch->local_size = std::max(1, local_size ? *local_size : estimate_local_size(*launch, group));
  if (!launch->local_rank && group.size > 1) launch->local_rank = group.rank % launch->local_size;
  return launch;
}

void set_process_group(ProcessGroup group) {
  const MutexLock lock(known_group().mutex);
  known_group().group = std::move(group);
}

pid_t find_launcher_process() {
  const std::optional<Launch> launch = detect_launch();
  pid_t process = getppid();
  while (launch && is_same_rank(process, launch->world_size)) {
    const pid_t parent = parent_of(process);
    if (parent == 0) break;
    process = parent;
  }
  return process;
}

}  // namespace feedline
