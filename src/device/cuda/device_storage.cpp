#include "device/cuda/device_storage.h"

#include <algorithm>
#include <mutex>
#include <tuple>
#include <utility>
#include <vector>

#include "core/text.h"

namespace feedline::cuda {
namespace {

/// A handle that means the same on the thread that drops the tensor. The per-thread stream does
/// not, but the legacy stream waits for every thread's.
cudaStream_t for_any_thread(Stream stream) {
  return stream == nullptr || stream == cudaStreamPerThread ? cudaStreamLegacy : stream;
}

class DeviceStorage final : public detail::Storage {
 public:
  DeviceStorage(std::shared_ptr<Link> link, Buffer buffer, std::weak_ptr<CUevent_st> written)
      : link_(std::move(link)),
        buffer_(std::make_unique<Buffer>(std::move(buffer))),
        written_(std::move(written)) {}

  ~DeviceStorage() override {
    if (streams_.empty()) return;
    const bool guarded =
        try_in(link_->context(), [&] { link_->readers().release(*buffer_, std::move(streams_)); });
    // Nothing would keep a writer from overtaking the readers, so the buffer must never return.
    if (!guarded) std::ignore = buffer_.release();
  }

  Device device() const override { return {link_->context().index()}; }
  std::byte* data() const override { return buffer_->get(); }

  void make_wait(Stream stream) override {
    const Event written = written_.lock();
    if (!written) return;
    const Scope scope(link_->context());
    if (is_capturing(stream)) {
      // A graph cannot depend on work outside it. This is the one case where the host waits.
      check(cudaEventSynchronize(written.get()), "finish copying a batch");
    } else {
      check(cudaStreamWaitEvent(stream, written.get(), 0), "make the consumer's stream wait");
    }
  }

  void add_reader(Stream stream) override {
    link_->context().refuse_if_forked();
    const std::lock_guard lock(mutex_);
    cudaStream_t reader = for_any_thread(stream);
    if (std::find(streams_.begin(), streams_.end(), reader) == streams_.end())
      streams_.push_back(reader);
  }

  Buffer clone(const void* from, std::size_t bytes, Stream stream) override {
    if (bytes == 0) return {};
    add_reader(stream);
    make_wait(stream);
    const Scope scope(link_->context());
    void* memory = nullptr;
    check(retry_if_out_of_memory([&] { return cudaMallocAsync(&memory, bytes, stream); }),
          concat("allocate ", bytes_text(bytes), " for a copy of a tensor").c_str());
    Buffer copy(static_cast<std::byte*>(memory),
                [context = link_->context(), owner = for_any_thread(stream)](std::byte* data) {
                  try_in(context, [&] {
                    if (is_capturing(owner)) return;  // Better lost than freed at each replay.
                    check(cudaFreeAsync(data, owner), "free a copy of a tensor");
                  });
                });
    check(cudaMemcpyAsync(memory, from, bytes, cudaMemcpyDeviceToDevice, stream), "copy a tensor");
    return copy;
  }

  Buffer clone_to_host(const void* from, std::size_t bytes) override {
    const Scope scope(link_->context());
    Buffer copy = allocate_host(bytes);
    // On the stream that wrote the buffer, so it comes after that write.
    check(cudaMemcpyAsync(copy.get(), from, bytes, cudaMemcpyDeviceToHost, link_->copy_stream()),
          "copy a tensor to the host");
    link_->drain();
    return copy;
  }

 private:
  std::shared_ptr<Link> link_;
  std::unique_ptr<Buffer> buffer_;
  std::weak_ptr<CUevent_st> written_;
  std::mutex mutex_;
  std::vector<cudaStream_t> streams_;
};

}  // namespace

std::shared_ptr<detail::Storage> device_storage(std::shared_ptr<Link> link, Buffer buffer,
                                                std::weak_ptr<CUevent_st> written) {
  return std::make_shared<DeviceStorage>(std::move(link), std::move(buffer), std::move(written));
}

}  // namespace feedline::cuda
