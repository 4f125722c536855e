#pragma once

#include <filesystem>

#include "feedline/error.h"

namespace feedline {

/// Returns what `open` does, and turns a DataError into a ConfigError that names the file.
template <typename Open>
auto opening(const std::filesystem::path& path, Open open) {
  try {
    return open();
  } catch (const DataError& error) {
    throw ConfigError(path.string() + ": " + error.cause());
  }
}

}  // namespace feedline
