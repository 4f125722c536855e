#pragma once

#include <filesystem>
#include <optional>

#include "feedline/byte_size.h"

namespace feedline {

/// How a source reads addresses.
struct RemoteOptions {
  /// From the members of the same names in a source's options.
  template <typename SourceOptions>
  static RemoteOptions of(const SourceOptions& options) {
    return {options.cache_dir, options.cache_limit, options.timeout};
  }

  /// Where remote data is kept: see cache.h.
  std::filesystem::path cache_dir = {};
  /// The cap on the remote data there; 0 keeps none. By default FEEDLINE_REMOTE_LIMIT, else 20GB.
  std::optional<ByteSize> cache_limit = {};
  /// For how many seconds a server may fail or stay silent before a read is a StorageError. By
  /// default FEEDLINE_REMOTE_TIMEOUT, else 30.
  std::optional<double> timeout = {};
};

}  // namespace feedline
