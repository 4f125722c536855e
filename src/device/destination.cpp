#include "device/destination.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace feedline {
namespace {

// A Python loop still holds the last batch while it asks for the next.
constexpr std::size_t kHeldByConsumer = 2;

}  // namespace

void Shipment::settle() {
  for (const std::unique_ptr<Transfer>& transfer : std::exchange(transfers_, {})) transfer->wait();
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

BufferPool* Destination::add_pool(Allocator allocator, const Counter& counter) {
  return &pools_.emplace_back([allocator = std::move(allocator), counter](std::size_t bytes) {
    Buffer buffer = allocator(bytes);
    std::byte* data = buffer.get();
    *counter += bytes;
    return Buffer(data, [buffer = std::move(buffer), counter, bytes](std::byte* /*data*/) mutable {
      buffer.reset();
      *counter -= bytes;
    });
  });
}

std::size_t Destination::add_route() {
  Route& route = routes_.emplace_back();
  route.host = add_pool(gpus_.empty() ? Allocator(allocate_host)
                                      : std::bind_front(&Gpu::allocate_pinned, gpus_.front()),
                        host_bytes_);
  for (const std::shared_ptr<Gpu>& gpu : gpus_) {
    const Allocator allocator = std::bind_front(&Gpu::allocate_device, gpu);
    route.delivered.push_back(add_pool(allocator, device_bytes_));
    route.unfinished.push_back(add_pool(allocator, device_bytes_));
  }
  return routes_.size() - 1;
}

void Destination::reserve(std::size_t route, DType dtype, const Shape& shape,
                          const std::optional<Finish>& finish, std::size_t prefetch) {
  if (host_allocator_) return;
  const Route& pools = routes_[route];
  pools.host->reserve(bytes_of(dtype, shape), prefetch + (gpus_.empty() ? kHeldByConsumer : 0));
  for (std::size_t part = 0; part < gpus_.size(); ++part) {
    Shape share = shape;
    share[0] = part_rows(shape[0], part, gpus_.size()).count;
    pools.delivered[part]->reserve(bytes_of(finish ? finish->levels.dtype : dtype, share),
                                   prefetch + kHeldByConsumer);
    // One is enough: the copy stream runs each kernel before the next copy.
    if (finish) pools.unfinished[part]->reserve(bytes_of(dtype, share), 1);
  }
}

Buffer Destination::host_buffer(std::size_t route, std::size_t bytes) {
  return host_allocator_ ? host_allocator_(bytes) : routes_[route].host->acquire(bytes);
}

std::vector<std::vector<Tensor>> Destination::ship(std::span<const Cargo> cargo,
                                                   Shipment& shipment) {
  std::vector<std::vector<Tensor>> parts(devices_.size());
  for (std::size_t part = 0; part < parts.size(); ++part) {
    Transfer* transfer = nullptr;
    if (!gpus_.empty()) {
      // The shipment owns it from the start, so that after a failure it is not we who wait.
      std::unique_ptr<Transfer> begun = gpus_[part]->begin_transfer();
      transfer = begun.get();
      shipment.add(std::move(begun));
    }
    for (const Cargo& field : cargo) {
      Tensor rows = field.tensor;
      if (parts.size() > 1) {
        const RowRange range = part_rows(rows.shape()[0], part, parts.size());
        rows = slice_rows(rows, range.first, range.count);
      }
      parts[part].push_back(transfer != nullptr ? send(field, rows, part, *transfer)
                                                : std::move(rows));
    }
    if (transfer != nullptr) transfer->submit();
  }
  return parts;
}

Tensor Destination::send(const Cargo& cargo, const Tensor& rows, std::size_t part,
                         Transfer& transfer) {
  const Route& route = routes_[cargo.route];
  if (!cargo.finish) {
    const Buffer copy = route.delivered[part]->acquire(rows.bytes());
    transfer.copy(rows, copy);
    return {transfer.lend(copy), copy.get(), rows.dtype(), rows.shape(), rows.strides()};
  }
  const DType dtype = cargo.finish->levels.dtype;
  const Buffer levels = route.unfinished[part]->acquire(rows.bytes());
  const Buffer values = route.delivered[part]->acquire(bytes_of(dtype, rows.shape()));
  transfer.copy(rows, levels);
  transfer.finish(levels, rows.shape(), *cargo.finish, values);
  return image_tensor(transfer.lend(values), dtype, rows.shape(), cargo.finish->layout);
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
