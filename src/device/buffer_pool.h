#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>

#include "core/tensors.h"

namespace feedline {

/// Recycles one field's buffers, the longest idle first. It grows when all are held, and frees
/// only in trim(), clear() and its destructor. Thread-safe. A buffer may outlive the pool, and
/// giving one back takes no lock.
class BufferPool {
 public:
  /// `spare_allocator` serves reserve_another(), and is `allocator` by default.
  explicit BufferPool(Allocator allocator, Allocator spare_allocator = {})
      : allocator_(std::move(allocator)), spare_allocator_(std::move(spare_allocator)) {}

  /// Allocates `count` buffers now, which serve every request of up to `bytes`.
  void reserve(std::size_t bytes, std::size_t count);

  /// One more, if there was a reserve().
  void reserve_another();

  Buffer acquire(std::size_t bytes);

  /// Frees idle buffers, down to the reserved count.
  void trim();
  /// Frees all idle buffers. Held ones are freed when they are dropped.
  void clear();

 private:
  class Shelf;
  const std::shared_ptr<Shelf>& shelf_for(std::size_t bytes);

  Allocator allocator_;
  Allocator spare_allocator_;
  std::mutex mutex_;
  std::map<std::size_t, std::shared_ptr<Shelf>> shelves_;  // By their buffers' size.
  std::size_t reserved_bytes_ = 0;
  std::size_t reserved_count_ = 0;
};

}  // namespace feedline
