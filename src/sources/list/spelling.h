#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace feedline {

inline constexpr std::string_view kNameEncoding =
    R"(Save the list as UTF-8, or name its encoding, as in encoding="cp1252".)";

bool is_utf8(std::string_view text);

/// Why these class names may not be what their author meant: two spellings of one name are two
/// classes, and shift the labels after them.
std::optional<std::string> doubt_spelling(std::span<const std::string> classes);

}  // namespace feedline
