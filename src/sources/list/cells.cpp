#include "sources/list/cells.h"

#include <algorithm>
#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <clocale>
#include <cwctype>
#include <nlohmann/json.hpp>

#include "io/ascii.h"
#include "sources/plain_text.h"

namespace feedline {

bool is_utf8(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (const char* at = text.begin(); at != text.end();) {
    if (!utf::is_valid_codepoint(utf::utf_traits<char>::decode(at, text.end()))) return false;
  }
  return true;
}

bool is_missing(std::string_view cell) {
  // The case matters: "none" and "Na" are ordinary names.
  constexpr auto kMarks = std::to_array<std::string_view>(
      {"",   "-",   "--",  "?",   "\\N",  "#N/A", "#NA",  "<NA>", "N/A",  "n/a", "NA",
       "na", "NaN", "nan", "NAN", "-nan", "NaT",  "None", "NULL", "Null", "null"});
  const bool is_spreadsheet_error =
      cell.starts_with('#') && (cell.ends_with('!') || cell.ends_with('?'));
  return is_spreadsheet_error || std::ranges::find(kMarks, cell) != kMarks.end();
}

std::string fold_spelling(std::string_view text) {
  using boost::locale::conv::utf_to_utf;
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  // What the half-width letters from U+FF66 on stand for.
  constexpr std::wstring_view kKatakana =
      L"ヲァィゥェォャュョッーアイウエオカキクケコサシスセソタチツテトナニヌネノハヒフヘホマミムメ"
      L"モ"
      L"ヤユヨラリルレロワン\u3099\u309a";
  if (!is_utf8(text)) return ascii::lower(text);
  std::wstring folded;
  for (wchar_t letter : utf_to_utf<wchar_t>(text.data(), text.data() + text.size())) {
    if (letter >= 0xff01 && letter <= 0xff5e) letter -= 0xff01 - '!';
    if (letter >= 0xff66 && letter <= 0xff9f) letter = kKatakana[letter - 0xff66];
    if (std::wstring_view(L"_-\u00a0\u3000").find(letter) != std::wstring::npos) letter = ' ';
    if ((letter == 0x3099 || letter == 0x309a) && !folded.empty()) {
      folded.back() += letter - 0x3098;  // The voiced kana follow the plain one.
    } else if (letter != ' ' || !folded.ends_with(' ')) {
      folded += static_cast<wchar_t>(unicode ? towlower_l(letter, unicode) : std::towlower(letter));
    }
  }
  if (folded.ends_with('.')) folded.pop_back();
  return utf_to_utf<char>(folded);
}

void split_cell(std::string_view cell, std::string_view separators,
                std::vector<std::string>& parts) {
  for (std::size_t start = 0, end = 0; start < cell.size(); start = end + 1) {
    end = std::min(cell.find_first_of(separators, start), cell.size());
    const std::string_view part = trim(cell.substr(start, end - start));
    if (!part.empty()) parts.emplace_back(part);
  }
}

bool split_list(std::string_view cell, std::vector<std::string>& parts) {
  using Json = nlohmann::json;
  const std::size_t bracket = std::string_view("[({").find(cell.substr(0, 1));
  if (cell.size() < 2 || bracket > 2 || cell.back() != "])}"[bracket]) return false;
  std::string_view rest = trim(cell.substr(1, cell.size() - 2));
  // [unknown] and (left, top) are names, and (1,000) is a number.
  const bool is_list = bracket == 0 ? rest.find_first_of("'\",0123456789") < rest.size() ||
                                          is_missing(rest) || rest == "true" || rest == "false"
                                    : rest.find_first_of("'\"") == 0 ||
                                          (rest.find_first_of("0123456789") == 0 &&
                                           (rest.find(", ") < rest.size() || rest.ends_with(',')));
  const char* const between = rest.find(',') < rest.size() ? "," : " \n";
  while (is_list && !rest.empty()) {
    // NumPy writes its scalars as np.int64(3).
    const bool is_wrapped = rest.starts_with("np.");
    if (is_wrapped) rest.remove_prefix(rest.substr(0, 16).find('(') + 1);
    std::size_t end = rest.find_first_of(is_wrapped ? ")" : between);
    std::string item(trim(rest.substr(0, end)));
    if (rest.starts_with('"') || rest.starts_with('\'')) {
      for (end = 1; end < rest.size() && rest[end] != rest[0];) end += rest[end] == '\\' ? 2 : 1;
      item = rest.substr(1, end - 1);
      const auto unescaped =
          item.find('\\') < item.size() ? Json::parse('"' + item + '"', nullptr, false) : Json();
      if (unescaped.is_string()) item = unescaped.get<std::string>();
    } else if (const std::string word = ascii::lower(item); word == "true" || word == "false") {
      item = word == "true" ? "1" : "0";
    }
    parts.emplace_back(trim(item));
    end = rest.find_first_of(between, end);
    rest = end < rest.size() ? trim(rest.substr(end + 1)) : "";
  }
  return is_list;
}

}  // namespace feedline
