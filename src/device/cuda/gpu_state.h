// What one loader has on one GPU: a copy stream, and the events that order it against the trainer.
#pragma once

#include <cstddef>
#include <exception>
#include <map>
#include <memory>
#include <vector>

#include "core/tensors.h"
#include "device/cuda/context.h"
#include "feedline/detail/mutex.h"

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

  /// Needs a ContextScope. The event's state is stale until it is recorded.
  Event take();

 private:
  Context context_;
  Mutex mutex_;
  std::vector<cudaEvent_t> idle_ GUARDED_BY(mutex_);
  std::size_t created_ GUARDED_BY(mutex_) = 0;
};

/// Whether work put on `stream` now would be captured into a graph, or would break a capture.
bool is_capturing(cudaStream_t stream);

/// Tracks the consumer's queued work on device buffers that it has dropped.
///
/// Dropping a tensor says nothing about the GPU, where kernels that read it may still be queued.
/// So the drop records an event on each stream that used the buffer, and whoever next writes or
/// frees it waits for those. Thread-safe; every method needs a ContextScope.
class ReaderTracker {
 public:
  explicit ReaderTracker(std::shared_ptr<EventPool> events) : events_(std::move(events)) {}

  /// Lets `buffer` go back to its pool once the events are recorded. A stream that is capturing
  /// cannot take one, so the buffer is then kept until a later retry(). Never waits for the GPU.
  void release(Buffer buffer, std::vector<cudaStream_t> streams);
  void retry();

  /// Throws, once, what kept an event from being recorded, since a drop has nobody to tell.
  void report_fault();

  /// Calls `wait` with each event that guards a buffer among these bytes, which must be the
  /// caller's alone, and then forgets it. If `wait` throws, the rest stay.
  template <typename Wait>
  void consume_events(const std::byte* start, std::size_t bytes, Wait wait) {
    while (const Event event = first_event(start, bytes)) {
      wait(event.get());
      forget_first_event(start);
    }
  }

 private:
  struct Dropped {
    Buffer buffer;
    std::vector<cudaStream_t> streams;  // Those that have no event yet.
  };

  Event first_event(const std::byte* start, std::size_t bytes);
  void forget_first_event(const std::byte* start);
  void record_all() REQUIRES(mutex_);
  bool try_record(const std::byte* buffer, cudaStream_t stream) REQUIRES(mutex_);

  std::shared_ptr<EventPool> events_;
  Mutex mutex_;
  std::vector<Dropped> unrecorded_ GUARDED_BY(mutex_);
  std::multimap<const std::byte*, Event> recorded_ GUARDED_BY(mutex_);
  std::exception_ptr fault_ GUARDED_BY(mutex_);
};

/// A loader's transfers, tensors and memory on one GPU all share this, and may outlive the loader.
class GpuState {
 public:
  explicit GpuState(int index);
  GpuState(const GpuState&) = delete;
  GpuState& operator=(const GpuState&) = delete;
  ~GpuState();

  const Context& context() const { return context_; }
  /// Non-blocking, so that nothing but events orders it against the trainer's streams.
  cudaStream_t copy_stream() const { return copy_stream_; }
  EventPool& events() { return *events_; }
  ReaderTracker& readers() { return readers_; }

  /// Sleeps until the copy stream has done all it holds. Needs a ContextScope.
  void drain();

 private:
  Context context_;
  std::shared_ptr<EventPool> events_;
  ReaderTracker readers_;
  cudaStream_t copy_stream_ = nullptr;
};

}  // namespace feedline::cuda
