#include <tuple>
#include <utility>
#include <vector>

#include "device/cuda/finish_kernel.h"
#include "device/cuda/gpu_state.h"
#include "device/cuda/memory.h"
#include "device/gpu.h"

namespace feedline {
namespace cuda {
namespace {

class CudaTransfer final : public Transfer {
 public:
  explicit CudaTransfer(std::shared_ptr<GpuState> gpu) : gpu_(std::move(gpu)) {
    const ContextScope scope(gpu_->context());
    gpu_->readers().report_fault();
    in_flight_->done = gpu_->events().take();
  }

  ~CudaTransfer() override {
    if (waited_ || try_in(gpu_->context(), [&] { gpu_->drain(); })) return;
    // The copies may still be under way, so their sources and their event must never be reused.
    std::ignore = in_flight_.release();
  }

  void copy(const Tensor& from, const Buffer& to) override {
    const ContextScope scope(gpu_->context());
    wait_for_readers(to);
    if (from.bytes() == 0) return;
    in_flight_->sources.push_back(from.storage());
    check(cudaMemcpyAsync(to.get(), from.raw_data(), from.bytes(), cudaMemcpyHostToDevice,
                          gpu_->copy_stream()),
          "copy a batch to the GPU");
  }

  void finish(const Buffer& from, const Shape& planar, const Finish& finish, const Edits& edits,
              const Buffer& to) override {
    const ContextScope scope(gpu_->context());
    wait_for_readers(to);
    if (planar[0] == 0) return;
    const auto views = static_cast<int>(views_of({planar.begin() + 1, planar.end()}));
    const auto image = planar.end() - 3;
    const FinishJob job = {.levels = reinterpret_cast<const std::uint8_t*>(from.get()),
                           .values = to.get(),
                           .images = planar[0] * views,
                           .pixels = static_cast<int>(image[1] * image[2]),
                           .channels = static_cast<int>(image[0]),
                           .interleaved = finish.interleaved(),
                           .map = finish.levels,
                           .edits = edits,
                           .views = views,
                           .width = static_cast<int>(image[2])};
    check(launch_finish_kernel(job, gpu_->copy_stream()), "launch the normalising kernel");
  }

  std::shared_ptr<detail::Storage> lend(Buffer buffer) override {
    return device_storage(gpu_, std::move(buffer), in_flight_->done);
  }

  void submit() override {
    const ContextScope scope(gpu_->context());
    record(in_flight_->done);
    submitted_ = true;
  }

  Clock::duration wait() override {
    if (!submitted_) return {};  // Its batch has failed already. The destructor waits for the rest.
    const ContextScope scope(gpu_->context());
    // The marks come before `done` on its stream, so stopping at them only divides the one wait.
    Clock::duration own = {};
    for (const ReaderWait& reader_wait : in_flight_->reader_waits) {
      own += sleep_until(reader_wait.start);
      sleep_until(reader_wait.end);
    }
    own += sleep_until(in_flight_->done);
    waited_ = true;
    return own;
  }

 private:
  /// Marks on the copy stream, on either side of a wait for a reader.
  struct ReaderWait {
    Event start;
    Event end;
  };

  struct InFlight {
    Event done;
    std::vector<ReaderWait> reader_waits;
    std::vector<std::shared_ptr<detail::Storage>> sources;
  };

  /// Even for an empty write, or the events of a buffer that stays empty would pile up.
  void wait_for_readers(const Buffer& buffer) {
    gpu_->readers().consume_events(buffer.get(), 1, [&](cudaEvent_t last_read) {
      const ReaderWait& reader_wait = in_flight_->reader_waits.emplace_back(
          ReaderWait{gpu_->events().take(), gpu_->events().take()});
      record(reader_wait.start);
      check(cudaStreamWaitEvent(gpu_->copy_stream(), last_read, 0), "make the copy stream wait");
      record(reader_wait.end);
    });
  }

  void record(const Event& event) {
    check(cudaEventRecord(event.get(), gpu_->copy_stream()), "record an event");
  }

  static Clock::duration sleep_until(const Event& event) {
    const Clock::time_point start = Clock::now();
    check(cudaEventSynchronize(event.get()), "finish copying a batch");
    return Clock::now() - start;
  }

  std::shared_ptr<GpuState> gpu_;
  std::unique_ptr<InFlight> in_flight_ = std::make_unique<InFlight>();
  bool submitted_ = false;
  bool waited_ = false;
};

class CudaGpu final : public Gpu {
 public:
  explicit CudaGpu(int index) : gpu_(make_shared_unless_forked<GpuState>(index)) {}

  Buffer allocate(MemoryKind kind, std::size_t bytes) override {
    return cuda::allocate(gpu_, kind, bytes);
  }

  std::unique_ptr<Transfer> begin_transfer() override {
    return std::make_unique<CudaTransfer>(gpu_);
  }

  void reclaim() override {
    try_in(gpu_->context(), [&] { gpu_->readers().retry(); });
  }

  void make_current() override { gpu_->context().make_current(); }

 private:
  std::shared_ptr<GpuState> gpu_;
};

}  // namespace
}  // namespace cuda

std::shared_ptr<Gpu> open_gpu(int index) {
  return std::make_shared<cuda::CudaGpu>(index);
}

}  // namespace feedline
