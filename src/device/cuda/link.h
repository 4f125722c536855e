#pragma once

#include <memory>

#include "device/cuda/context.h"
#include "device/cuda/events.h"
#include "device/cuda/readers.h"

namespace feedline::cuda {

/// What one loader has on one GPU. Its transfers, tensors and memory all share it, and may outlive
/// the loader.
class Link {
 public:
  explicit Link(int index);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link();

  const Context& context() const { return context_; }
  /// Non-blocking, so that nothing but events orders it against the trainer's streams.
  cudaStream_t copy_stream() const { return copy_stream_; }
  EventPool& events() { return *events_; }
  Readers& readers() { return readers_; }

  /// Sleeps until the copy stream has done all it holds. Needs a Scope.
  void drain();

 private:
  Context context_;
  std::shared_ptr<EventPool> events_;
  Readers readers_;
  cudaStream_t copy_stream_ = nullptr;
};

}  // namespace feedline::cuda
