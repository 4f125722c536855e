// All that the rest of the library knows of CUDA. device/cuda implements it, or no_cuda.cpp in a
// build without the toolkit. Any thread may call any of it, and none is left changed: not its
// current device, except by make_current(), nor its capture mode. Failures are DeviceErrors.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/clock.h"
#include "core/edits.h"
#include "core/finish.h"
#include "core/tensors.h"

namespace feedline {

/// One batch's work on a GPU's copy stream. Only wait() and the destructor wait for the GPU.
class Transfer {
 public:
  Transfer() = default;
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  /// Waits, since the copies read host memory that this keeps from reuse.
  virtual ~Transfer() = default;

  /// Each write first waits, on the GPU, for the earlier readers of the buffer `to`.
  virtual void copy(const Tensor& from, const Buffer& to) = 0;
  /// `from` holds uint8 of shape `planar`: (rows, channels, height, width), perhaps with views
  /// after the rows. It and the patches may be copied to again as soon as this returns.
  virtual void finish(const Buffer& from, const Shape& planar, const Finish& finish,
                      const Edits& edits, const Buffer& to) = 0;

  /// Storage for a buffer that this transfer writes. No consumer may see it before submit().
  virtual std::shared_ptr<detail::Storage> lend(Buffer buffer) = 0;
  virtual void submit() = 0;

  /// Sleeps until the work is done. Returns how long it slept, but for the time in which the work
  /// stood behind earlier readers.
  virtual Clock::duration wait() = 0;
};

enum class MemoryKind : std::uint8_t {
  kDevice,  ///< If the GPU is full, the framework is asked to release its cache.
  kSpare,   ///< Device memory that the loader can do without, so that cache is left alone.
  kPinned,  ///< Host memory, pinned for every GPU.
};

/// One GPU as a loader uses it, with a copy stream of its own.
class Gpu {
 public:
  Gpu() = default;
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  virtual ~Gpu() = default;

  /// Dropping the buffer only retires it: see free_retired_gpu_memory().
  virtual Buffer allocate(MemoryKind kind, std::size_t bytes) = 0;

  /// A GPU's transfers must be made and submitted one at a time.
  virtual std::unique_ptr<Transfer> begin_transfer() = 0;

  /// Takes back the buffers that were dropped during a graph capture, if it is over. Dropping
  /// any other tensor does so too.
  virtual void reclaim() = 0;

  /// Makes this the calling thread's current device, for every library in the process.
  virtual void make_current() = 0;
};

std::shared_ptr<Gpu> open_gpu(int index);

/// Frees what every loader has retired, once the work that uses it has passed. Freeing can stall
/// the whole device, so it happens only here, where the user has asked for it.
void free_retired_gpu_memory();

struct GpuCount {
  int count = 0;
  std::string why_none;
  /// A GPU is present, but it cannot be used.
  bool is_fault = false;
};
GpuCount count_gpus();

/// A named stretch of the calling thread's time, for Nsight. Nearly free unless that is attached.
void push_profiler_range(const char* name) noexcept;
void pop_profiler_range() noexcept;

// These two need a count of at least one, and create no context.

/// The device of the calling thread's context, if it has one.
std::optional<int> current_gpu();
/// Whether anything in this process has opened the GPU's primary context.
bool has_context(int index);

/// What devices() returns, for a count from count_gpus().
std::vector<GpuInfo> describe_gpus(int count);

}  // namespace feedline
