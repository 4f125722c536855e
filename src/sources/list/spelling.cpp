#include "sources/list/spelling.h"

#include <boost/locale/utf.hpp>

#include "core/text.h"
#include "io/ascii.h"
#include "sources/list/faults.h"
#include "sources/listing.h"

namespace feedline {
namespace {

namespace utf = boost::locale::utf;

template <typename Test>
bool has_letter(std::string_view text, Test test) {
  for (const char* at = text.begin(); at != text.end();) {
    if (test(utf::utf_traits<char>::decode(at, text.end()))) return true;
  }
  return false;
}

/// As macOS writes accents: a mark after the plain letter.
bool has_separate_accent(std::string_view text) {
  return has_letter(text,
                    [](utf::code_point letter) { return letter >= 0x300 && letter <= 0x36f; });
}

std::string without_case_and_punctuation(std::string_view name) {
  std::string plain = ascii::lower(name);
  std::erase_if(
      plain, [](char c) { return std::string_view(" \t\n._-").find(c) != std::string_view::npos; });
  return plain;
}

}  // namespace

bool is_utf8(std::string_view text) {
  return !has_letter(text, [](utf::code_point letter) { return !utf::is_valid_codepoint(letter); });
}

std::optional<std::string> doubt_spelling(std::span<const std::string> classes) {
  constexpr std::string_view kWayOut = " If that is meant, pass label_dtype=str.";
  TextMap<std::string_view> seen;
  for (const std::string& name : classes) {
    if (!is_utf8(name)) return concat("has class names that are not UTF-8. ", kNameEncoding);
    if (has_separate_accent(name)) {
      return concat("spells the class ", quote(name),
                    " with a separate accent (NFD), which neither equals nor sorts like the usual "
                    "spelling.",
                    kWayOut);
    }
    const auto [twin, is_new] = seen.emplace(without_case_and_punctuation(name), name);
    if (!is_new) {
      return concat("has both ", quote(twin->second), " and ", quote(name), " as classes.",
                    kWayOut);
    }
  }
  return std::nullopt;
}

}  // namespace feedline
