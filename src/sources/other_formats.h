#pragma once

#include <string_view>

namespace feedline {

/// As many of a file's first bytes as tell its format.
inline constexpr int kMagicBytes = 32;

/// Whether a file starts as an image does, in a format that is decoded or not.
bool starts_as_image(std::string_view start);

/// Throws a DataError that names the format, if a file starts as those do that are often given by
/// mistake. `wanted` is what it should have been, such as "a tar".
void refuse_if_other_format(std::string_view start, std::string_view wanted);

}  // namespace feedline
