// Patterns that stand for several paths, as in a shell.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace feedline {

/// Whether it has a brace or a wildcard.
bool is_pattern(std::string_view text);

/// Expands `{a,b}`, `{008..11}` and `{0..8..2}`, also nested, as bash does. Other braces stay.
/// Throws ConfigError past `most` results.
std::vector<std::string> expand_braces(std::string_view pattern, std::size_t most = 1'000'000);

/// The paths that match, in byte order. `*`, `?` and `[a-z]` match no leading dot; `**` stands for
/// any number of folders, and follows no link.
std::vector<std::string> expand_wildcards(const std::string& pattern);

/// What a path, a glob or a brace range stands for. A path that exists is never a pattern. Throws
/// ConfigError for a glob that matches nothing.
std::vector<std::string> expand_pattern(const std::string& pattern);

/// Whether expand_wildcards() would give `path`, were there such a file.
bool matches_wildcards(std::string_view pattern, std::string_view path);

}  // namespace feedline
