#pragma once

#include <memory>
#include <span>
#include <vector>

#include "feedline/device.h"
#include "feedline/tensor.h"

namespace feedline::detail {

/// A dense array in host memory that somebody else owns.
struct HostArray {
  const void* data;
  DType dtype;
  Shape shape;
  Shape strides;  ///< As Tensor's.
};

/// As memcpy, but a large copy is shared among threads on some of the `cores`. One core copies no
/// more than about eight can decode.
void copy_in_parallel(void* to, const void* from, std::size_t bytes, int cores);

/// Sends arrays that were made elsewhere to one device, through a pinned ring and a copy stream.
/// Thread-safe. In a forked child it may only be destroyed.
class Uploader {
 public:
  /// At most `depth` uploads are in flight. `cores` is for copy_in_parallel().
  Uploader(const DeviceChoice& device, int depth, int cores = 1);

  Device device() const;
  /// Makes a GPU the calling thread's current device, for every library in the process.
  void make_current();

  /// `arrays` may be overwritten as soon as this returns. It waits only if the ring is full.
  std::vector<Tensor> upload(std::span<const HostArray> arrays);

  /// Frees all that is not held. Later uploads throw Error.
  void close();

 private:
  struct Ring;
  std::shared_ptr<Ring> ring_;
};

}  // namespace feedline::detail
