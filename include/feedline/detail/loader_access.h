#pragma once

#include <chrono>
#include <optional>
#include <utility>
#include <vector>

#include "feedline/detail/hooks.h"
#include "feedline/loader.h"

namespace feedline::detail {

/// What bindings need of a loader beyond its public methods.
struct LoaderAccess {
  static Loader make(AnySource source, const std::vector<AnyOp>& ops, const LoaderOptions& options,
                     Hooks hooks);

  /// These two name no stream: under DLPack the consumer does, at each export.
  static Epoch epoch(Loader& loader);
  static std::optional<Batch> peek(Loader& loader);

  /// As Epoch::wait_for, for peek().
  static bool wait_to_peek(Loader& loader, std::chrono::nanoseconds timeout);

  /// Fills `sample` as a loader would, with no value left a location. Throws DataError.
  static void read(const Source& source, std::int64_t index, Sample& sample);
  /// The rank and world size that `distributed` would take, if a launcher started this process.
  static std::optional<std::pair<int, int>> launcher_ranks();
};

}  // namespace feedline::detail
