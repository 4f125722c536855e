#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/finish.h"
#include "device/buffer_pool.h"
#include "device/gpu.h"

namespace feedline {

/// One field of a finished batch, in a buffer from Destination::host_buffer.
struct HostColumn {
  std::size_t column_id;
  Tensor tensor;
  /// This and the members below are work left to the GPU. `tensor` is then planar uint8.
  std::optional<Finish> finish = {};
  /// The bytes of PlainPatches, as (rows, views, patches, bytes), from Destination::patch_buffer.
  std::optional<Tensor> patches = {};
  PlainMix mix = {};
};

/// The copies that are still reading a batch's host buffers. Destroying it waits for them.
class PendingCopies {
 public:
  void add(std::unique_ptr<Transfer> transfer) { transfers_.push_back(std::move(transfer)); }
  /// Waits, and lets the host buffers go. Returns the part of the wait that was for the copies
  /// themselves: the rest was for the trainer's reads of the buffers that they overwrite. Throws
  /// DeviceError if a copy failed.
  Clock::duration settle();

 private:
  std::vector<std::unique_ptr<Transfer>> transfers_;
};

struct RowRange {
  std::int64_t first;
  std::int64_t count;
};

/// The rows of part `part` of `parts`. Earlier parts take the odd rows.
RowRange part_rows(std::int64_t rows, std::size_t part, std::size_t parts);

/// Where batches go: the host, or one or more GPUs. It owns the ring's memory, as a set of pools
/// for each column. Columns are added before anything else is called; the rest is thread-safe,
/// except that batches are delivered one at a time.
class Destination {
 public:
  /// For `host_allocator`, which may be empty, see LoaderAccess::make.
  Destination(std::vector<Device> devices, Allocator host_allocator);
  Destination(const Destination&) = delete;
  Destination& operator=(const Destination&) = delete;
  ~Destination();

  const std::vector<Device>& devices() const { return devices_; }

  /// Returns the column's number, by which the other functions know it.
  std::size_t add_column();
  /// Allocates a column's whole ring now, for batches of `shape` and `dtype` on the host, of which
  /// `prefetch` are in the making.
  void reserve(std::size_t column_id, DType dtype, const Shape& shape,
               const std::optional<Finish>& finish, std::size_t prefetch);
  /// As reserve(), for HostColumn::patches of `shape`.
  void reserve_patches(std::size_t column_id, const Shape& shape, std::size_t prefetch);

  /// Allocates for one more batch in the making, on each column that has a ring. Throws
  /// DeviceError.
  void deepen();

  Buffer host_buffer(std::size_t column_id, std::size_t bytes);
  Buffer patch_buffer(std::size_t column_id, std::size_t bytes);
  /// Ordinary memory, for a row whose place in its batch is not known yet.
  Buffer scratch_buffer(std::size_t column_id, std::size_t bytes);

  /// Starts the copies, and returns each device's tensors in the order of `host_columns`. With one
  /// device they go whole; with several, they are split by rows.
  std::vector<std::vector<Tensor>> deliver(std::span<const HostColumn> host_columns,
                                           PendingCopies& copies);

  /// Makes the first GPU, if there is one, the calling thread's current device.
  void make_current();

  void trim();
  /// Frees all that is not held. No copy may be pending.
  void close();

  std::size_t host_bytes() const { return *host_bytes_; }
  std::size_t device_bytes() const { return *device_bytes_; }

 private:
  struct ColumnPools {
    BufferPool* host;
    BufferPool* host_patches;
    BufferPool* scratch;
    std::vector<BufferPool*> delivered;  // One for each GPU.
    std::vector<BufferPool*> staging;    // Likewise: the uint8 that its kernel reads.
    std::vector<BufferPool*> patches;    // Likewise.
  };
  using Counter = std::shared_ptr<std::atomic<std::size_t>>;

  static Allocator counted(Allocator allocator, const Counter& counter);
  BufferPool* add_host_pool(Allocator allocator);
  BufferPool* add_device_pool(const std::shared_ptr<Gpu>& gpu);
  void reserve_staging(const std::vector<BufferPool*>& pools, DType dtype, const Shape& shape);
  Tensor part_of(const Tensor& whole, std::size_t part) const;
  Tensor send(const HostColumn& host_column, std::size_t part, Transfer& transfer);
  Tensor send_and_finish(const HostColumn& host_column, std::size_t part, Transfer& transfer);
  void free_idle(void (BufferPool::*shrink)());

  std::vector<Device> devices_;
  Allocator host_allocator_;
  std::vector<std::shared_ptr<Gpu>> gpus_;
  Counter host_bytes_ = std::make_shared<std::atomic<std::size_t>>();
  Counter device_bytes_ = std::make_shared<std::atomic<std::size_t>>();
  std::deque<BufferPool> pools_;
  std::vector<ColumnPools> columns_;
};

}  // namespace feedline
