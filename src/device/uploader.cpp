#include "feedline/detail/uploader.h"

#include <algorithm>

#include "core/process.h"
#include "device/destination.h"
#include "device/select.h"
#include "feedline/detail/mutex.h"
#include "feedline/error.h"

namespace feedline::detail {
namespace {

std::vector<Device> select_one(const DeviceChoice& choice) {
  if (choice.names().size() > 1) {
    throw ConfigError("prefetch takes one device: it cannot know how to split your items");
  }
  return select_devices(choice);
}

}  // namespace

struct Uploader::Ring {
  Ring(const DeviceChoice& device, int depth)
      : destination(select_one(device), {}),
        column_id(destination.add_column()),
        pending_copies(std::max(depth, 1)) {}

  ForkDetector origin;
  Mutex mutex;
  Destination destination;
  std::size_t column_id;  // The arrays share one: its pools sort them by size.
  std::vector<PendingCopies> pending_copies GUARDED_BY(mutex);
  std::size_t uploads GUARDED_BY(mutex) = 0;
};

Uploader::Uploader(const DeviceChoice& device, int depth)
    : ring_(make_shared_unless_forked<Ring>(device, depth)) {}

Device Uploader::device() const {
  return ring_->destination.devices().front();
}

void Uploader::make_current() {
  ring_->destination.make_current();
}

std::vector<Tensor> Uploader::upload(std::span<const HostArray> arrays) {
  if (ring_->origin.forked()) throw Error("this prefetcher belongs to the parent process");
  const MutexLock lock(ring_->mutex);
  if (ring_->pending_copies.empty()) throw Error("this prefetcher is closed");
  PendingCopies& copies = ring_->pending_copies[ring_->uploads++ % ring_->pending_copies.size()];
  copies.settle();

  std::vector<HostColumn> host_columns;
  for (const HostArray& array : arrays) {
    const std::size_t bytes = bytes_of(array.dtype, array.shape);
    const Buffer pinned = ring_->destination.host_buffer(ring_->column_id, bytes);
    std::copy_n(static_cast<const std::byte*>(array.data), bytes, pinned.get());
    host_columns.push_back({ring_->column_id, Tensor(host_storage(pinned), pinned.get(),
                                                     array.dtype, array.shape, array.strides)});
  }
  return ring_->destination.deliver(host_columns, copies).front();
}

void Uploader::close() {
  if (ring_->origin.forked()) return;
  const MutexLock lock(ring_->mutex);
  ring_->pending_copies.clear();
  ring_->destination.close();
}

}  // namespace feedline::detail
