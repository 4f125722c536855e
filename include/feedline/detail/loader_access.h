#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "feedline/detail/schedule.h"
#include "feedline/detail/storage.h"
#include "feedline/loader.h"

namespace feedline::detail {

/// What bindings need of a loader beyond its public methods.
struct LoaderAccess {
  /// `drawn_seed` is what a loader with no seed starts with, in place of a random one.
  /// `host_allocator` may be empty. If not, it gives the buffers of each host batch, and none is
  /// pooled: only a framework's pinned allocator knows which of its copies are in flight.
  /// `python_workers` is how many processes run its Python code, for explain() and the advice.
  static Loader make(const AnySource& source, const std::vector<AnyOp>& ops,
                     const LoaderOptions& options, Allocator host_allocator,
                     std::optional<std::uint64_t> drawn_seed = {}, int python_workers = 0);

  /// Gives a loader the seed that its ranks have agreed on.
  static void take_seed(Loader& loader, std::uint64_t seed);
  /// A copy of its schedule.
  static Schedule schedule(const Loader& loader);

  /// These two name no stream: under DLPack the consumer does, at each export.
  static Epoch epoch(Loader& loader);
  static std::optional<Batch> peek(Loader& loader);

  /// As Epoch::wait_for, for peek().
  static bool wait_to_peek(Loader& loader, std::chrono::nanoseconds timeout);

  /// The one that a loader would take now. It opens no context. Throws as a loader would.
  static Device select_device(const DeviceChoice& choice);

  /// Fills `sample` as a loader would, with no value left a location. Of a large video or sound
  /// it gives at most `piece` bytes, and returns how many it left out. Throws DataError.
  static std::int64_t read(const Source& source, std::int64_t index, Sample& sample,
                           std::int64_t piece = INT64_MAX);
  /// The rank and world size that `distributed` would take, if a launcher started this process.
  static std::optional<std::pair<int, int>> launcher_ranks();
  /// Tells of a framework's process group, which then counts as the launcher. `host` serves its
  /// store, and is empty if that is a file. A size of 1 means that there is none.
  static void set_process_group(int rank, int size, const std::string& host);
};

}  // namespace feedline::detail
