#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace feedline {

/// How a source reads http://, https:// and s3:// addresses.
struct RemoteOptions {
  /// For how many seconds a read is tried again without progress before it is a StorageError. By
  /// default FEEDLINE_REMOTE_TIMEOUT, else 30.
  std::optional<double> timeout = {};
  /// Where what was read is kept: see cache.h.
  std::filesystem::path cache_dir = {};
  /// The cap on that, such as "100GB"; "0" turns it off. By default FEEDLINE_REMOTE_LIMIT, else
  /// 20GB.
  std::string cache_limit = {};
};

/// Whether it starts as "SCHEME://", whatever the scheme.
bool is_address(std::string_view text);

/// A path as it is, and an address without its user, password and query, as messages show it.
/// Throws ConfigError if the address is malformed.
std::string shown_path(std::string_view path);

namespace detail {

/// For bindings. A thread that waits for a server, and is none of the library's, calls `check` now
/// and then, which may throw to end the wait.
void set_interrupt_check(void (*check)());

}  // namespace detail
}  // namespace feedline
