#pragma once

#include <functional>

#include "feedline/detail/storage.h"

namespace feedline::detail {

/// Calls its argument under a lock that every read of the source takes anyway.
using ReadGuard = std::function<void(const std::function<void()>& reads)>;

/// What bindings may put in. Each may be empty.
struct Hooks {
  /// Gives the buffers of each host batch, none of which is then pooled. A framework's pinned
  /// allocator must decide on reuse itself, since only it knows which of its copies are in flight.
  Allocator host_allocator = {};
  /// For a lock that is slow to get, as Python's is. A batch's samples are then read in one turn.
  ReadGuard read_guard = {};
};

}  // namespace feedline::detail
