// Patterns that stand for several paths, as in a shell.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace feedline {

class RemoteStore;

/// Whether it has a brace or a wildcard.
bool is_pattern(std::string_view text);

/// Expands `{a,b}`, `{008..11}` and `{0..8..2}`, also nested, as bash does. Other braces stay.
/// Throws ConfigError past `most` results.
std::vector<std::string> expand_braces(std::string_view pattern, std::size_t most = 1'000'000);

/// Whether a glob would give `path`, were there such a file.
bool matches_wildcards(std::string_view pattern, std::string_view path);

/// What a path or an address stands for, with its brace ranges and, except over HTTP, its
/// wildcards. A path that exists is never a pattern, and addresses keep their credentials. Throws
/// ConfigError for a glob that matches nothing.
std::vector<std::string> expand_place(const std::string& pattern, const RemoteStore& store);

/// `**` follows no symbolic link. Throws ConfigError if one of `patterns` passes over a file in
/// that way, and `found`, which is all that they stood for, does not have it by any path.
void refuse_files_behind_links(std::span<const std::string> patterns,
                               std::span<const std::string> found);

}  // namespace feedline
