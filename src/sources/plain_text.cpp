#include "sources/plain_text.h"

#include <boost/locale/utf.hpp>
#include <cmath>

#include "io/ascii.h"

namespace feedline {
namespace {

bool is_space(char letter) {
  return letter == ' ' || (letter >= '\t' && letter <= '\r');
}

}  // namespace

bool is_utf8(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (const char* at = text.begin(); at != text.end();) {
    if (!utf::is_valid_codepoint(utf::utf_traits<char>::decode(at, text.end()))) return false;
  }
  return true;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  while (!text.empty() && (is_space(text.front()) || text.starts_with(kNoBreakSpace))) {
    text.remove_prefix(is_space(text.front()) ? 1 : kNoBreakSpace.size());
  }
  while (!text.empty() && (is_space(text.back()) || text.ends_with(kNoBreakSpace))) {
    text.remove_suffix(is_space(text.back()) ? 1 : kNoBreakSpace.size());
  }
  return text;
}

std::optional<Number> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (const auto integer = ascii::parse<std::int64_t>(text)) {
    return Number{static_cast<double>(*integer), integer};
  }
  const auto real = ascii::parse<double>(text);
  if (!real) return std::nullopt;
  // Beyond this, a double has lost digits.
  constexpr double kExact = 0x1p53;
  if (std::abs(*real) >= kExact || std::trunc(*real) != *real) return Number{*real, std::nullopt};
  return Number{*real, static_cast<std::int64_t>(*real)};
}

}  // namespace feedline
