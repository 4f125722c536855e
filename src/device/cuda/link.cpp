#include "device/cuda/link.h"

#include "device/cuda/finish_kernel.h"

namespace feedline::cuda {

Link::Link(int index)
    : context_(index), events_(std::make_shared<EventPool>(context_)), readers_(events_) {
  const Scope scope(context_);
  check(load_finish_kernels(), "load Feedline's kernels on this GPU");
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
