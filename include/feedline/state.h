#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace feedline {

/// Where a loader stands. It is the same on every rank, so any rank's state restores them all, at
/// any world size or batch size.
struct LoaderState {
  std::int64_t epoch = 0;
  /// How far the epoch has come. Most samplers count the samples given to all ranks together.
  std::int64_t cursor = 0;

  // These let a loader refuse a state from another run.
  std::uint64_t seed = 0;
  std::string shuffle;  ///< Or the sampler's name.
  std::int64_t samples = 0;
  std::uint64_t fingerprint = 0;
  std::uint64_t weights = 0;  ///< Their fingerprint, or the sampler's.

  std::string sampler_state = {};  ///< From the sampler's checkpoint.
  /// The epoch has no batch left. Only a sampler that runs on the consumer's thread sets it.
  bool finished = false;

  /// A JSON object with a format version, which every later release can read.
  std::string to_json() const;
  /// Throws ConfigError for anything else.
  static LoaderState from_json(std::string_view json);

  bool operator==(const LoaderState&) const = default;
};

}  // namespace feedline
