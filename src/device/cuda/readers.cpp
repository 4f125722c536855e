#include "device/cuda/readers.h"

#include <utility>

namespace feedline::cuda {

bool is_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  const cudaError_t status = cudaStreamIsCapturing(stream, &capture);
  // The legacy stream, while a blocking one captures.
  if (status == cudaErrorStreamCaptureImplicit) {
    cudaGetLastError();
    return true;
  }
  check(status, "query the consumer's stream");
  return capture != cudaStreamCaptureStatusNone;
}

void Readers::release(Buffer buffer, std::vector<cudaStream_t> streams) {
  const std::lock_guard lock(mutex_);
  unrecorded_.push_back({std::move(buffer), std::move(streams)});
  record_all();
}

void Readers::retry() {
  const std::lock_guard lock(mutex_);
  record_all();
}

void Readers::report_fault() {
  const std::lock_guard lock(mutex_);
  if (fault_) std::rethrow_exception(std::exchange(fault_, nullptr));
}

void Readers::record_all() {
  for (Dropped& dropped : unrecorded_) {
    std::erase_if(dropped.streams,
                  [&](cudaStream_t stream) { return try_record(dropped.buffer.get(), stream); });
  }
  std::erase_if(unrecorded_, [](const Dropped& dropped) { return dropped.streams.empty(); });
}

bool Readers::try_record(const std::byte* buffer, cudaStream_t stream) {
  try {
    if (is_capturing(stream)) return false;
    Event event = events_->take();
    check(cudaEventRecord(event.get(), stream),
          "record an event on the consumer's stream, which must be on the batch's GPU");
    // Another thread may have begun a capture since the first look. The event would then belong
    // to its graph, and a wait for it would draw the copy stream in.
    if (is_capturing(stream)) return false;
    recorded_.emplace(buffer, std::move(event));
    return true;
  } catch (const std::exception&) {
    fault_ = std::current_exception();
    return false;  // The buffer stays out of use.
  }
}

Event Readers::first_event(const std::byte* start, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto first = recorded_.lower_bound(start);
  return first != recorded_.end() && std::less<>()(first->first, start + bytes) ? first->second
                                                                                : nullptr;
}

void Readers::forget_first_event(const std::byte* start) {
  const std::lock_guard lock(mutex_);
  recorded_.erase(recorded_.lower_bound(start));
}

}  // namespace feedline::cuda
