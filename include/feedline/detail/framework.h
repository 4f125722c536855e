// How the library asks a training framework, which it does not link, about the GPUs and for
// seeds. The Python package and feedline/libtorch.h each provide the answers.
#pragma once

#include <cstdint>
#include <optional>

namespace feedline::detail {

/// The GPUs are absent until the framework has started CUDA.
struct FrameworkState {
  /// What "cuda" means to it on the calling thread. CUDA's own current device can differ, since
  /// PyTorch puts off switching back to a GPU that has no context.
  std::optional<int> current_gpu;
  /// Where most of its tensors' bytes are, if it has any on a GPU.
  std::optional<int> busiest_gpu;
  /// In its process group, if that has several ranks.
  std::optional<int> rank;
};

struct Framework {
  /// Called on the thread that makes a loader. It must create no context.
  FrameworkState (*state)();
  /// Frees the GPU memory that the framework keeps for reuse. It is called on any thread, in the
  /// context of the GPU that is full, and perhaps under a loader's locks.
  void (*release_cache)() noexcept;
};

/// `framework` must last as long as the process, or be null. Safe during static initialisation.
void set_framework(const Framework* framework) noexcept;

/// Returns a seed for when the user gives none: the seed source's next, or else a random one. A
/// forked child's are always random, since it would repeat its siblings'. Safe from any thread.
std::uint64_t draw_seed();

/// Lets a framework's generator decide the seeds. Null goes back to random ones.
void set_seed_source(std::uint64_t (*source)());

/// The most threads that a loader takes by default: this rank's share of the cores.
int default_thread_count();

}  // namespace feedline::detail
