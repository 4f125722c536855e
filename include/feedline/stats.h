#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

#include "feedline/choice.h"

namespace feedline {

/// What keeps the trainer waiting.
enum class Bottleneck : std::uint8_t {
  kNone,  ///< The trainer is the limit.
  kRead,
  kCpu,
  kCpuContention,  ///< Other processes or a quota take the loader's cores.
  kPython,
  kTransfer,
};
Spelling spelling(Bottleneck);

/// Since the loader was made, unless a member says otherwise. Members are only ever appended.
struct LoaderStats {
  std::int64_t samples = 0;  ///< Valid rows delivered.
  std::int64_t batches = 0;
  /// Time spent waiting for batches after the first, and its share of the time since the first.
  double wait_seconds = 0;
  double wait_share = 0;

  /// Over the last few seconds of use. The advice says what to change.
  Choice<Bottleneck> bottleneck = Bottleneck::kNone;
  std::string advice;

  /// All threads' time in "read", "decode", "ops", "write" and "transfer", and in each op,
  /// estimated from a sample of the rows. A fused pass counts for the op that resizes, or else for
  /// its last.
  std::map<std::string, double> stage_seconds;
  std::map<std::string, double> op_seconds;

  /// The most threads that may decode, and how many were allowed for the latest batch.
  int threads = 0;
  int active_threads = 0;
  /// The ring's depth now, and the mean share of it that was ready when a batch was taken.
  int prefetch = 0;
  double ring_occupancy = 0;
  /// What the ring's buffers take, those of held batches included.
  std::size_t host_bytes = 0;
  std::size_t device_bytes = 0;

  /// Of the reading threads now; all zero while reads are quick enough for the workers to do.
  int reads_in_flight = 0;
  double read_latency_seconds = 0;
  std::size_t read_ahead_bytes = 0;

  /// The rates count prefetched samples too, and are zero until there are any.
  double cache_hit_rate = 0;
  std::size_t cache_bytes = 0;
  bool cache_holds_pixels = false;
  double disk_cache_hit_rate = 0;  ///< Among the reads of remote data.
  double index_hit_rate = 0;
  /// JPEGs decoded through a stored seek index; those whose index had to be built; and those of the
  /// latter that the cache folder could not take.
  std::int64_t index_hits = 0;
  std::int64_t index_built = 0;
  std::int64_t index_unsaved = 0;
};

}  // namespace feedline
