// How messages speak of a list.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace feedline {

/// Throws the ConfigError for a fault in a list. The caller adds the file's name.
[[noreturn]] void refuse_line(std::int64_t line, std::string_view fault);

/// Some of a list's text, in quotes, without credentials, and cut short if it is long.
std::string quote(std::string_view text);

}  // namespace feedline
