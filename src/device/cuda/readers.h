#pragma once

#include <cstddef>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "core/tensors.h"
#include "device/cuda/events.h"

namespace feedline::cuda {

/// Whether work put on `stream` now would be captured into a graph, or would break a capture.
bool is_capturing(cudaStream_t stream);

/// Tracks the consumer's queued work on device buffers that it has dropped.
///
/// Dropping a tensor says nothing about the GPU, where kernels that read it may still be queued.
/// So the drop records an event on each stream that used the buffer, and whoever next writes or
/// frees it waits for those. Thread-safe; every method needs a Scope.
class Readers {
 public:
  explicit Readers(std::shared_ptr<EventPool> events) : events_(std::move(events)) {}

  /// Lets `buffer` go back to its pool once the events are recorded. A stream that is capturing
  /// cannot take one, so the buffer is then kept until a later retry(). Never waits for the GPU.
  void release(Buffer buffer, std::vector<cudaStream_t> streams);
  void retry();

  /// Throws, once, what kept an event from being recorded, since a drop has nobody to tell.
  void report_fault();

  /// Calls `wait` with each event that guards a buffer among these bytes, which must be the
  /// caller's alone, and then forgets it. If `wait` throws, the rest stay.
  template <typename Wait>
  void hand_over(const std::byte* start, std::size_t bytes, Wait wait) {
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
  void record_all();
  bool try_record(const std::byte* buffer, cudaStream_t stream);

  std::shared_ptr<EventPool> events_;
  std::mutex mutex_;
  std::vector<Dropped> unrecorded_;
  std::multimap<const std::byte*, Event> recorded_;
  std::exception_ptr fault_;
};

}  // namespace feedline::cuda
