#include "sources/number.h"

#include <charconv>
#include <cmath>

namespace feedline {
namespace {

template <typename T>
std::optional<T> parse(std::string_view text) {
  T value = {};
  const char* end = text.data() + text.size();
  const std::from_chars_result result = std::from_chars(text.data(), end, value);
  return result.ec == std::errc() && result.ptr == end ? std::optional(value) : std::nullopt;
}

}  // namespace

std::optional<Number> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (const auto integer = parse<std::int64_t>(text)) {
    return Number{static_cast<double>(*integer), integer};
  }
  const auto real = parse<double>(text);
  if (!real) return std::nullopt;
  // Beyond this, a double has lost digits.
  constexpr double kExact = 0x1p53;
  if (std::abs(*real) >= kExact || std::trunc(*real) != *real) return Number{*real, std::nullopt};
  return Number{*real, static_cast<std::int64_t>(*real)};
}

}  // namespace feedline
