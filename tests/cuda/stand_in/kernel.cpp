// In place of finish_kernel.cu: the kernel's own per-thread code, run by loops on the host.
#include "cuda/stand_in/world.h"
#include "device/cuda/finish_kernel.h"

namespace feedline::cuda {
namespace {

constexpr int kUnwritten = 0xcd;

template <typename T, bool kEdits>
void run_grid(const FinishJob& job) {
  for (unsigned block = 0; block < job.images * tiles_per_image(job); ++block) {
    SharedTiles<kEdits> shared;
    std::memset(shared.tiles, kUnwritten, sizeof(shared.tiles));
    const Tile tile = tile_of<kEdits>(job, block);
    for (int thread = 0; thread < kBlockThreads; ++thread) load_tile(job, tile, thread, shared);
    for (int thread = 0; thread < kBlockThreads; ++thread) store_tile<T>(job, tile, thread, shared);
  }
}

}  // namespace

cudaError_t load_finish_kernels() {
  return fake::call("cudaFuncGetAttributes", [](fake::Lock&) {
    // The real status is cudaErrorFunctionNotLoaded, which older toolkits lack.
    if (fake::world().free_bytes(fake::world().device()) == 0) {
      throw fake::Refusal{cudaErrorUnknown};
    }
  });
}

cudaError_t launch_finish_kernel(const FinishJob& job, cudaStream_t stream) {
  return fake::call("cudaLaunchKernel", [&](fake::Lock&) {
    fake::World& world = fake::world();
    const std::size_t elements = job.images * job.channels * job.pixels;
    if (elements == 0) world.refuse(cudaErrorInvalidConfiguration, "a launch of no blocks");
    CUstream_st& on = world.stream(stream, world.device());
    if (on.device != world.device()) {
      world.refuse(cudaErrorInvalidResourceHandle, "a launch on another GPU's stream");
    }
    visit_float_type(job.map.dtype, [&](auto zero) {
      using T = decltype(zero);
      std::vector<fake::Range> ranges = {
          {job.levels, static_cast<std::size_t>(stored_images(job) * job.channels * job.pixels),
           false},
          {job.values, elements * sizeof(T), true}};
      if (const std::size_t patches = stored_images(job) * job.edits.patches_per_image) {
        ranges.push_back({job.edits.patches, patches * sizeof(PlainPatch), false});
      }
      const auto run = job.edits.empty() ? run_grid<T, false> : run_grid<T, true>;
      world.enqueue(on, {{}, {}, [run, job] { run(job); }}, ranges);
    });
  });
}

}  // namespace feedline::cuda
