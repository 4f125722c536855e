#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "device/cuda/context.h"

namespace feedline::cuda {

/// It returns to its pool when the last copy is gone. That is safe as soon as the waits for it are
/// issued, since a wait keeps the state that it saw.
using Event = std::shared_ptr<CUevent_st>;

/// Recycles events, so that the steady state creates none. A host that waits for one of them
/// sleeps instead of spinning. Thread-safe; it must be owned by a shared_ptr.
class EventPool : public std::enable_shared_from_this<EventPool> {
 public:
  explicit EventPool(const Context& context) : context_(context) {}
  EventPool(const EventPool&) = delete;
  EventPool& operator=(const EventPool&) = delete;
  ~EventPool();

  /// Needs a Scope. The event's state is stale until it is recorded.
  Event take();

 private:
  Context context_;
  std::mutex mutex_;
  std::vector<cudaEvent_t> idle_;
  std::size_t created_ = 0;
};

}  // namespace feedline::cuda
