// In place of finish_kernel.cu: the kernel's own per-thread code, run by loops on the host.
#include "cuda/stand_in/world.h"
#include "device/cuda/finish_kernel.h"

namespace feedline::cuda {
namespace {

constexpr int kUnwritten = 0xcd;

template <typename T>
void run_grid(const FinishJob& job) {
  for (unsigned block = 0; block < job.images * tiles_per_image(job); ++block) {
    TileLevels shared;
    std::memset(shared.bytes, kUnwritten, sizeof(shared.bytes));
    const Tile tile = tile_of(job, block);
    for (int thread = 0; thread < kBlockThreads; ++thread) load_tile(job, tile, thread, shared);
    for (int thread = 0; thread < kBlockThreads; ++thread) store_tile<T>(job, tile, thread, shared);
  }
}

}  // namespace

cudaError_t load_finish_kernels() {
  return fake::call("cudaFuncGetAttributes", [](fake::Lock&) { fake::world().device(); });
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
      world.enqueue(on, {{}, {}, [job] { run_grid<decltype(zero)>(job); }},
                    {{job.levels, elements, false}, {job.values, elements * sizeof(zero), true}});
    });
  });
}

}  // namespace feedline::cuda
