#include "device/destination.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace feedline {
namespace {

// A Python loop still holds the last batch while it asks for the next.
constexpr std::size_t kHeldByConsumer = 2;

}  // namespace

Clock::duration PendingCopies::settle() {
  Clock::duration copying = {};
  for (const auto& transfer : std::exchange(transfers_, {})) copying += transfer->wait();
  return copying;
}

RowRange part_rows(std::int64_t rows, std::size_t part, std::size_t parts) {
  const auto place = static_cast<std::int64_t>(part);
  const std::int64_t even = rows / static_cast<std::int64_t>(parts);
  const std::int64_t odd = rows % static_cast<std::int64_t>(parts);
  return {place * even + std::min(place, odd), even + (place < odd ? 1 : 0)};
}

Destination::Destination(std::vector<Device> devices, Allocator host_allocator)
    : devices_(std::move(devices)) {
  for (const Device device : devices_) {
    if (device.is_cuda()) gpus_.push_back(open_gpu(device.index));
  }
  if (gpus_.empty()) host_allocator_ = std::move(host_allocator);
}

Destination::~Destination() {
  close();
}

Allocator Destination::counted(Allocator allocator, const Counter& counter) {
  return [allocator = std::move(allocator), counter](std::size_t bytes) {
    Buffer buffer = allocator(bytes);
    std::byte* data = buffer.get();
    *counter += bytes;
    return Buffer(data, [buffer = std::move(buffer), counter, bytes](std::byte* /*data*/) mutable {
      buffer.reset();
      *counter -= bytes;
    });
  };
}

BufferPool* Destination::add_host_pool(Allocator allocator) {
  return &pools_.emplace_back(counted(std::move(allocator), host_bytes_));
}

BufferPool* Destination::add_device_pool(const std::shared_ptr<Gpu>& gpu) {
  return &pools_.emplace_back(
      counted(std::bind_front(&Gpu::allocate, gpu, MemoryKind::kDevice), device_bytes_),
      counted(std::bind_front(&Gpu::allocate, gpu, MemoryKind::kSpare), device_bytes_));
}

std::size_t Destination::add_column() {
  ColumnPools& pools = columns_.emplace_back();
  const Allocator for_copies =
      gpus_.empty() ? Allocator(allocate_host)
                    : std::bind_front(&Gpu::allocate, gpus_.front(), MemoryKind::kPinned);
  pools.host = add_host_pool(for_copies);
  pools.host_patches = add_host_pool(for_copies);
  pools.scratch = add_host_pool(allocate_host);
  for (const std::shared_ptr<Gpu>& gpu : gpus_) {
    pools.delivered.push_back(add_device_pool(gpu));
    pools.staging.push_back(add_device_pool(gpu));
    pools.patches.push_back(add_device_pool(gpu));
  }
  return columns_.size() - 1;
}

void Destination::reserve(std::size_t column_id, DType dtype, const Shape& shape,
                          const std::optional<Finish>& finish, std::size_t prefetch) {
  if (host_allocator_) return;
  const ColumnPools& pools = columns_[column_id];
  pools.host->reserve(bytes_of(dtype, shape), prefetch + (gpus_.empty() ? kHeldByConsumer : 0));
  for (std::size_t part = 0; part < gpus_.size(); ++part) {
    Shape share = shape;
    share[0] = part_rows(shape[0], part, gpus_.size()).count;
    pools.delivered[part]->reserve(bytes_of(finish ? finish->levels.dtype : dtype, share),
                                   prefetch + kHeldByConsumer);
  }
  if (finish) reserve_staging(pools.staging, dtype, shape);
}

void Destination::reserve_patches(std::size_t column_id, const Shape& shape, std::size_t prefetch) {
  columns_[column_id].host_patches->reserve(bytes_of(DType::kUInt8, shape), prefetch);
  reserve_staging(columns_[column_id].patches, DType::kUInt8, shape);
}

void Destination::reserve_staging(const std::vector<BufferPool*>& pools, DType dtype,
                                  const Shape& shape) {
  for (std::size_t part = 0; part < pools.size(); ++part) {
    Shape share = shape;
    // A part may need an extra row, for a mix.
    share[0] = part_rows(shape[0], part, pools.size()).count + (pools.size() > 1 ? 1 : 0);
    // One is enough: the copy stream runs each kernel before the next copy.
    pools[part]->reserve(bytes_of(dtype, share), 1);
  }
}

void Destination::deepen() {
  for (const ColumnPools& pools : columns_) {
    for (BufferPool* pool : pools.delivered) pool->reserve_another();
    pools.host->reserve_another();
    pools.host_patches->reserve_another();
  }
}

Buffer Destination::host_buffer(std::size_t column_id, std::size_t bytes) {
  // Asked for nothing, an allocator might give a null address.
  return host_allocator_ ? host_allocator_(std::max<std::size_t>(bytes, 1))
                         : columns_[column_id].host->acquire(bytes);
}

Buffer Destination::patch_buffer(std::size_t column_id, std::size_t bytes) {
  return columns_[column_id].host_patches->acquire(bytes);
}

Buffer Destination::scratch_buffer(std::size_t column_id, std::size_t bytes) {
  return columns_[column_id].scratch->acquire(bytes);
}

std::vector<std::vector<Tensor>> Destination::deliver(std::span<const HostColumn> host_columns,
                                                      PendingCopies& copies) {
  std::vector<std::vector<Tensor>> parts(devices_.size());
  for (std::size_t part = 0; part < parts.size(); ++part) {
    Transfer* transfer = nullptr;
    if (!gpus_.empty()) {
      // The caller owns it from the start, so that after a failure this thread does not wait.
      std::unique_ptr<Transfer> begun = gpus_[part]->begin_transfer();
      transfer = begun.get();
      copies.add(std::move(begun));
    }
    for (const HostColumn& field : host_columns) {
      parts[part].push_back(transfer != nullptr ? send(field, part, *transfer)
                                                : part_of(field.tensor, part));
    }
    if (transfer != nullptr) transfer->submit();
  }
  return parts;
}

Tensor Destination::part_of(const Tensor& whole, std::size_t part) const {
  if (devices_.size() == 1) return whole;
  const RowRange range = part_rows(whole.shape()[0], part, devices_.size());
  return slice_rows(whole, range.first, range.count);
}

Tensor Destination::send(const HostColumn& host_column, std::size_t part, Transfer& transfer) {
  if (host_column.finish) return send_and_finish(host_column, part, transfer);
  const Tensor rows = part_of(host_column.tensor, part);
  const Buffer copy = columns_[host_column.column_id].delivered[part]->acquire(rows.bytes());
  transfer.copy(rows, copy);
  return {transfer.lend(copy), copy.get(), rows.dtype(), rows.shape(), rows.strides()};
}

Tensor Destination::send_and_finish(const HostColumn& host_column, std::size_t part,
                                    Transfer& transfer) {
  const ColumnPools& pools = columns_[host_column.column_id];
  Shape shape = host_column.tensor.shape();
  const RowRange range = part_rows(shape[0], part, gpus_.size());
  const std::int64_t row_before = (range.first + shape[0] - 1) % shape[0];
  const bool is_partial = range.count > 0 && range.count < shape[0];
  Edits edits = {.mix = host_column.mix,
                 .has_extra_row = is_partial && host_column.mix.kind != PlainMix::Kind::kNone};
  shape[0] = range.count;

  const auto stage = [&](const Tensor& whole, BufferPool& pool) {
    const Tensor rows = slice_rows(whole, range.first, range.count);
    const Tensor extra = slice_rows(whole, row_before, edits.has_extra_row ? 1 : 0);
    Buffer staged = pool.acquire(rows.bytes() + extra.bytes());
    transfer.copy(rows, staged);
    if (edits.has_extra_row) transfer.copy(extra, Buffer(staged, staged.get() + rows.bytes()));
    return staged;
  };

  const DType dtype = host_column.finish->levels.dtype;
  const Buffer values = pools.delivered[part]->acquire(bytes_of(dtype, shape));
  const Buffer levels = stage(host_column.tensor, *pools.staging[part]);
  Buffer patches;
  if (host_column.patches) {
    patches = stage(*host_column.patches, *pools.patches[part]);
    edits.patches = reinterpret_cast<const PlainPatch*>(patches.get());
    edits.patches_per_image = static_cast<int>(host_column.patches->shape()[2]);
  }
  transfer.finish(levels, shape, *host_column.finish, edits, values);
  return image_tensor(transfer.lend(values), dtype, shape, host_column.finish->layout);
}

void Destination::make_current() {
  if (!gpus_.empty()) gpus_.front()->make_current();
}

void Destination::trim() {
  free_idle(&BufferPool::trim);
}

void Destination::close() {
  free_idle(&BufferPool::clear);
}

void Destination::free_idle(void (BufferPool::*shrink)()) {
  for (const std::shared_ptr<Gpu>& gpu : gpus_) gpu->reclaim();
  for (BufferPool& pool : pools_) (pool.*shrink)();
  if (!gpus_.empty()) free_retired_gpu_memory();
}

}  // namespace feedline
