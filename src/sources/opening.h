#pragma once

#include <filesystem>
#include <string>

#include "feedline/detail/source_access.h"
#include "feedline/error.h"

namespace feedline {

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
    refuse_to_open(detail::shown_path(path.native()), error);
  }
}

}  // namespace feedline
