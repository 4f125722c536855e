// Opens the files of a source, whether they lie on a disk or on a server, and names them in errors.
#pragma once

#include <filesystem>
#include <string>

#include "feedline/error.h"
#include "io/remote/object.h"

namespace feedline {

/// `store` must outlive the result.
inline std::shared_ptr<const Input> open_input(const Address& address, InputUse use,
                                               const RemoteStore& store,
                                               const ReadContext& context = {}) {
  if (const std::optional<std::string> path = store.find_download(address, context)) {
    return std::make_shared<LocalInput>(*path, use);
  }
  return std::make_shared<RemoteObject>(store, address, use, context);
}

/// Likewise for a path or an address.
inline std::shared_ptr<const Input> open_input(const std::string& place, InputUse use,
                                               const RemoteStore& store,
                                               const ReadContext& context = {}) {
  if (!is_address(place)) return std::make_shared<LocalInput>(place, use);
  return open_input(Address::parse(place), use, store, context);
}

/// Throws a ConfigError that names the file. A StorageError stays one, since no argument is wrong.
[[noreturn]] inline void refuse_to_open(const std::string& name, const DataError& error) {
  if (dynamic_cast<const StorageError*>(&error) != nullptr) {
    throw StorageError(name, -1, error.cause());
  }
  throw ConfigError(name + ": " + error.cause());
}

/// Returns what `open` does, and gives a DataError to refuse_to_open().
template <typename Open>
auto opening(const std::filesystem::path& path, Open open) try {
  return open();
} catch (const DataError& error) {
  refuse_to_open(shown_path(path.native()), error);
}

}  // namespace feedline
