#pragma once

#include <cstddef>

#include "feedline/options.h"

namespace feedline {

/// The options that decide a loader's speed and none of its results, checked and filled in.
struct Settings {
  /// Throws ConfigError.
  Settings(const LoaderOptions& options, bool source_is_guarded);

  int cores;  ///< That this process may run on.
  int threads;
  bool tunes_threads;
  int prefetch;
  int deepest_prefetch;  ///< What tuning may raise it to.
  int reads_in_flight;
  std::size_t read_ahead_bytes;
  std::size_t cache_bytes;
  std::size_t memory_limit;  ///< This rank's share of the cgroup's. Huge if there is none.
  bool reads_at_random;      ///< It is used only for advice.
};

}  // namespace feedline
