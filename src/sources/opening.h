#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "feedline/detail/source_access.h"
#include "feedline/error.h"

namespace feedline {

/// For the sources that read only files.
inline void require_local(std::string_view source, const std::filesystem::path& path) {
  if (!detail::is_address(path.native())) return;
  throw ConfigError(std::string(source) +
                    " reads no address. Download the data, or pack it for TarShards, which does.");
}

/// Throws a ConfigError that names the file. An outage is no fault of the arguments, and stays one.
[[noreturn]] inline void refuse_to_open(const std::string& name, const DataError& error) {
  if (dynamic_cast<const StorageError*>(&error) != nullptr) {
    throw StorageError(name, -1, error.cause());
  }
  throw ConfigError(name + ": " + error.cause());
}

/// Returns what `open` does, and gives a DataError to refuse_to_open().
template <typename Open>
auto opening(const std::filesystem::path& path, Open open) {
  try {
    return open();
  } catch (const DataError& error) {
    refuse_to_open(path, error);
  }
}

}  // namespace feedline
