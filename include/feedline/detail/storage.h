#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "feedline/device.h"

namespace feedline::detail {

/// Bytes that return to where they came from when the last copy is gone.
using Buffer = std::shared_ptr<std::byte>;

/// Gives at least so many bytes, aligned to kAlignment, or throws. Called from any thread.
using Allocator = std::function<Buffer(std::size_t bytes)>;

/// What DLPack asks of a tensor's address.
inline constexpr std::size_t kAlignment = 256;

/// The memory behind tensors. Thread-safe. Its destructor never waits for a GPU, never throws and
/// needs no interpreter, so it can serve as a DLPack deleter.
class Storage {
 public:
  Storage() = default;
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  virtual ~Storage() = default;

  virtual Device device() const = 0;
  virtual std::byte* data() const = 0;

  /// Orders `stream` after the write that filled this memory.
  virtual void make_wait(Stream stream) = 0;
  /// Orders the next write to this memory after all that `stream` holds at destruction.
  virtual void add_reader(Stream stream) = 0;

  /// A copy of some of the bytes on the same device, made on `stream` and for use on it alone.
  virtual Buffer clone(const void* from, std::size_t bytes, Stream stream) = 0;
  /// A copy of some of the bytes on the host. It waits for them.
  virtual Buffer clone_to_host(const void* from, std::size_t bytes) = 0;
};

}  // namespace feedline::detail
