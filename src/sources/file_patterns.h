#pragma once

#include <span>
#include <string>

namespace feedline {

/// `**` follows no symbolic link. Throws ConfigError if one of `patterns` passes over a file in
/// that way, and `found`, which is all that they stood for, does not have it by any path.
void refuse_files_behind_links(std::span<const std::string> patterns,
                               std::span<const std::string> found);

}  // namespace feedline
