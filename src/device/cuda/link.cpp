#include "device/cuda/link.h"

#include <mutex>

#include "core/text.h"
#include "device/cuda/finish_kernel.h"
#include "feedline/error.h"

namespace feedline::cuda {
namespace {

bool means_no_code(cudaError_t status) {
  return status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction ||
         status == cudaErrorUnsupportedPtxVersion;
}

[[noreturn]] void throw_no_code(int index, cudaError_t status) {
  cudaGetLastError();
  cudaDeviceProp gpu = {};
  check(cudaGetDeviceProperties(&gpu, index), "describe a GPU");
  throw DeviceError(concat("this Feedline has no code for ", Device{index}.name(), ", a ",
                           std::string(gpu.name), " of compute capability ", gpu.major, ".",
                           gpu.minor, " (", describe(status),
                           "). Build it with CUDAARCHS=", gpu.major, gpu.minor,
                           R"( and a toolkit that supports that GPU, or pass device="cpu".)"));
}

}  // namespace

Link::Link(int index)
    : context_(index), events_(std::make_shared<EventPool>(context_)), readers_(events_) {
  const Scope scope(context_);
  const cudaError_t loaded = retry_if_out_of_memory(load_finish_kernels);
  static std::once_flag first_context;
  std::call_once(first_context, stop_calls_at_exit);
  if (means_no_code(loaded)) throw_no_code(index, loaded);
  check(loaded, "load Feedline's kernels on this GPU");
  check(cudaStreamCreateWithFlags(&copy_stream_, cudaStreamNonBlocking), "create a stream");
}

Link::~Link() {
  try_in(context_, [&] { cudaStreamDestroy(copy_stream_); });
}

void Link::drain() {
  // cudaStreamSynchronize would spin.
  const Event drained = events_->take();
  check(cudaEventRecord(drained.get(), copy_stream_), "record an event");
  check(cudaEventSynchronize(drained.get()), "finish its copies");
}

}  // namespace feedline::cuda
