// The text of protocols and file formats, which no locale may change.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace feedline::ascii {

/// What some editors put before UTF-8.
inline constexpr std::string_view kByteOrderMark = "\ufeff";

inline bool is_alphanumeric(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

/// Whether it is not empty, and has only letters, digits and `others`.
bool is_word(std::string_view text, std::string_view others = "");

inline char lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}
std::string lower(std::string_view text);
std::string_view trim(std::string_view text);

/// What comes before and after the first `mark`. Without one, all comes before.
std::pair<std::string_view, std::string_view> split(std::string_view text, char mark);

/// All of `text` as a number. `format` is what std::from_chars takes: a base, say.
template <typename T, typename... Format>
std::optional<T> parse(std::string_view text, Format... format) {
  T value = {};
  const char* end = text.data() + text.size();
  const std::from_chars_result result = std::from_chars(text.data(), end, value, format...);
  return result.ec == std::errc() && result.ptr == end ? std::optional(value) : std::nullopt;
}

/// Digits and nothing else.
std::optional<std::int64_t> parse_count(std::string_view text, int base = 10);

/// Writes as %XX every byte but letters, digits, "-._~" and `kept`.
std::string percent_encode(std::string_view text, std::string_view kept = "");
std::string percent_decode(std::string_view text);

}  // namespace feedline::ascii
