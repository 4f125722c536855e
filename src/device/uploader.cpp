#include "feedline/detail/uploader.h"

#include <algorithm>
#include <atomic>

#include "core/process.h"
#include "core/threads.h"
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

void copy_in_parallel(void* to, const void* from, std::size_t bytes, int cores) {
  constexpr std::size_t kPieceBytes = std::size_t{2} << 20U;
  constexpr std::size_t kLeastBytesPerThread = 4 * kPieceBytes;
  constexpr int kMostThreads = 8;
  const std::size_t threads =
      std::min<std::size_t>(bytes / kLeastBytesPerThread, std::clamp(cores / 2, 1, kMostThreads));
  // Pieces are claimed, since the cores are busy and a thread may be slow to get one.
  const std::size_t piece = threads > 1 ? kPieceBytes : bytes;
  std::atomic<std::size_t> next = 0;
  const auto copy_pieces = [&] {
    for (std::size_t at = next.fetch_add(piece); at < bytes; at = next.fetch_add(piece)) {
      std::copy_n(static_cast<const std::byte*>(from) + at, std::min(piece, bytes - at),
                  static_cast<std::byte*>(to) + at);
    }
  };
  std::vector<std::jthread> helpers;
  try {
    if (threads > 1) helpers = start_threads("feedline-copy", threads - 1, copy_pieces);
  } catch (const DeviceError&) {  // There is no room for a thread, so this one copies all.
  }
  copy_pieces();
}

struct Uploader::Ring {
  Ring(const DeviceChoice& device, int depth, int core_count)
      : destination(select_one(device), {}),
        column_id(destination.add_column()),
        cores(core_count),
        pending_copies(std::max(depth, 1)) {}

  ForkDetector origin;
  Mutex mutex;
  Destination destination;
  std::size_t column_id;  // The arrays share one: its pools sort them by size.
  int cores;
  std::vector<PendingCopies> pending_copies GUARDED_BY(mutex);
  std::size_t uploads GUARDED_BY(mutex) = 0;
};

Uploader::Uploader(const DeviceChoice& device, int depth, int cores)
    : ring_(make_shared_unless_forked<Ring>(device, depth, cores)) {}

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
    copy_in_parallel(pinned.get(), array.data, bytes, ring_->cores);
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
