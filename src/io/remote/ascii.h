// The text of protocols, which no locale may change.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace feedline::ascii {

inline bool is_alphanumeric(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

/// Whether it is not empty, and has only letters, digits and `others`.
bool is_word(std::string_view text, std::string_view others = "");

std::string lower(std::string_view text);
std::string_view trim(std::string_view text);

/// What comes before and after the first `mark`. Without one, all comes before.
std::pair<std::string_view, std::string_view> split(std::string_view text, char mark);

/// Decimal digits and nothing else.
std::optional<std::int64_t> parse_count(std::string_view text);

/// Writes as %XX every byte but letters, digits, "-._~" and `kept`.
std::string percent_encode(std::string_view text, std::string_view kept = "");
std::string percent_decode(std::string_view text);

}  // namespace feedline::ascii
