#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace feedline {

/// Where a loader stands. It is the same on every rank, so any rank's state restores them all, at
/// any world size or batch size.
struct LoaderState {
  std::int64_t epoch = 0;
  /// How many of the epoch's samples all ranks together have been given.
  std::int64_t cursor = 0;

  // These let a loader refuse a state from another run.
  std::uint64_t seed = 0;
  std::string shuffle;
  std::int64_t samples = 0;
  std::uint64_t fingerprint = 0;
  std::uint64_t weights = 0;  ///< Their fingerprint, or zero for none.

  /// A JSON object with a format version, which every later release can read.
  std::string to_json() const;
  /// Throws ConfigError for anything else.
  static LoaderState from_json(std::string_view json);

  bool operator==(const LoaderState&) const = default;
};

}  // namespace feedline
