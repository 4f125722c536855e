#pragma once

#include <cstddef>
#include <map>
#include <memory>

#include "core/tensors.h"
#include "feedline/detail/mutex.h"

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

  /// Allocates one more such buffer. It does nothing if there was no reserve().
  void reserve_another();

  Buffer acquire(std::size_t bytes);

  /// Frees idle buffers, down to the reserved count.
  void trim();
  /// Frees all idle buffers. Held ones are freed when they are dropped.
  void clear();

 private:
  class SizeClass;
  const std::shared_ptr<SizeClass>& size_class_for(std::size_t bytes) REQUIRES(mutex_);

  Allocator allocator_;
  Allocator spare_allocator_;
  Mutex mutex_;
  std::map<std::size_t, std::shared_ptr<SizeClass>> size_classes_ GUARDED_BY(mutex_);  // By size.
  std::size_t reserved_bytes_ GUARDED_BY(mutex_) = 0;
  std::size_t reserved_count_ GUARDED_BY(mutex_) = 0;
};

}  // namespace feedline
