#include "device/cuda/events.h"

namespace feedline::cuda {

EventPool::~EventPool() {
  try_in(context_, [&] {
    for (cudaEvent_t event : idle_) check(cudaEventDestroy(event), "destroy an event");
  });
}

Event EventPool::take() {
  cudaEvent_t event = nullptr;
  {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) {
      idle_.reserve(created_ + 1);  // So that no return allocates.
      check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming | cudaEventBlockingSync),
            "create an event");
      ++created_;
    } else {
      event = idle_.back();
      idle_.pop_back();
    }
  }
  return {event, [pool = shared_from_this()](cudaEvent_t returned) {
            if (pool->context_.forked()) return;
            const std::lock_guard lock(pool->mutex_);
            pool->idle_.push_back(returned);
          }};
}

}  // namespace feedline::cuda
