#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "feedline/detail/storage.h"
#include "feedline/loader.h"

namespace feedline::detail {

/// What bindings need of a loader beyond its public methods.
struct LoaderAccess {
  /// A loader that asks `host_allocator`, unless that is empty, for the buffers of each host batch
  /// and pools none of them. A framework's pinned allocator must decide on reuse itself, since
  /// only it knows which of its copies are still in flight.
  static Loader make(AnySource source, std::vector<AnyOp> ops, const LoaderOptions& options,
                     Allocator host_allocator);

  /// These two name no stream: under DLPack the consumer does, at each export.
  static Epoch epoch(Loader& loader);
  static std::optional<Batch> peek(Loader& loader);

  /// As Epoch::wait_for, for peek().
  static bool wait_to_peek(Loader& loader, std::chrono::nanoseconds timeout);
};

}  // namespace feedline::detail
