#pragma once

#include <span>
#include <string>
#include <vector>

namespace feedline {

class RemoteStore;

/// What a path or an address stands for, with its brace ranges and, on disk or S3, its wildcards.
/// Addresses keep their credentials. Throws ConfigError for a glob that matches nothing.
std::vector<std::string> expand_place(const std::string& pattern, const RemoteStore& store);

/// `**` follows no symbolic link. Throws ConfigError if one of `patterns` passes over a file in
/// that way, and `found`, which is all that they stood for, does not have it by any path.
void refuse_files_behind_links(std::span<const std::string> patterns,
                               std::span<const std::string> found);

}  // namespace feedline
