#include "sources/list/cells.h"

#include <algorithm>
#include <array>
#include <bit>
#include <boost/locale/encoding_utf.hpp>
#include <clocale>
#include <cwctype>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "io/ascii.h"
#include "sources/plain_text.h"

namespace feedline {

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

bool LabelTexts::are_captions() const {
  constexpr std::array kSmallWords = {" a ", " an ", " the ", " in ", " on ", " at ", " with "};
  constexpr std::array kHeadings = {"alt",    "alttext",  "caption",   "captions", "description",
                                    "prompt", "sentence", "sentences", "text",     "title"};
  std::size_t phrases = 0;
  std::size_t sentences = 0;  // In English, or long and in another script.
  for (const std::string& text : texts) {
    const std::string padded = ' ' + ascii::lower(text);
    const auto has = [&](const char* word) { return padded.find(word) != std::string::npos; };
    phrases += text.find(' ') != std::string::npos;
    sentences += (std::ranges::count(text, ' ') >= 2 && std::ranges::any_of(kSmallWords, has)) ||
                 (are_many && text.size() >= 40 && (text[0] & 0x80) != 0);
  }
  const bool has_heading = std::ranges::count(kHeadings, columns.label_heading) > 0 &&
                           (2 * phrases > texts.size() || are_many);
  // It takes two of these three signs.
  if (are_unique + (2 * sentences > texts.size()) + has_heading < 2) return false;
  if (columns.is_label_guessed && !columns.caption) return true;
  refuse_list("its labels look like captions, as ", quote(texts.front()),
              " does. Name their column as caption=, or pass label_dtype=str.");
}

// In names such as "golden retriever", words keep their places, and leaving one out seldom gives
// another name. With combinations of labels it is the reverse.
bool LabelTexts::are_joined_by(char separator, const TextMap<std::int64_t>& classes,
                               bool may_throw) const {
  const auto has_it = [&](const std::string& text) { return text.find(separator) < text.size(); };
  const auto example = std::ranges::find_if(texts, has_it);
  if (example == texts.end()) return false;
  std::vector<std::string> parts;
  const auto split = [&](const std::string& text) {
    parts.clear();
    split_cell(text, {&separator, 1}, parts);
    std::size_t sum = 0;  // It stands for the parts, in any order.
    for (const std::string& part : parts) sum += TextHash()(part);
    return sum;
  };
  std::unordered_map<std::size_t, int> sums;
  // A bit for each place that a part has in some join, from the start and from the end.
  TextMap<std::array<std::uint32_t, 2>> places;
  std::uint32_t lengths = 0;  // Likewise.
  std::size_t words = 0;
  for (const std::string& text : texts) {
    ++sums[split(text)];
    for (std::size_t at = 0; at < parts.size(); ++at, ++words) {
      auto& [from_start, from_end] = places[parts[at]];
      from_start |= parts.size() > 1 ? 1U << (at % 32) : 0;
      from_end |= parts.size() > 1 ? 1U << ((parts.size() - at) % 32) : 0;
    }
    lengths |= 1U << (parts.size() % 32);
  }
  std::size_t joined = 0;
  std::size_t nested = 0;   // Another text has the same parts, or all but one of them.
  std::size_t loose = 0;    // All its parts also stand alone, or one of them has no fixed place.
  std::size_t numbers = 0;  // It could be one number, as 1,5 or 1 000 is.
  for (const std::string& text : texts) {
    const std::size_t sum = split(text);
    if (parts.size() < 2 || classes.contains(text)) continue;
    if (std::ranges::all_of(parts, [&](auto& part) { return classes.contains(part); })) return true;
    const auto is_extra = [&](auto& part) { return sums.contains(sum - TextHash()(part)); };
    const auto is_alone = [&](auto& part) { return sums.contains(TextHash()(part)); };
    const auto moves = [&](auto& part) {
      return std::popcount(places[part][0]) > 1 && std::popcount(places[part][1]) > 1;
    };
    ++joined;
    nested += sums[sum] > 1 || std::ranges::any_of(parts, is_extra);
    loose += std::ranges::all_of(parts, is_alone) || std::ranges::any_of(parts, moves) ||
             (are_many && columns.is_label_guessed && parts.size() > 5);
    numbers += parts.back().size() == 3 || (separator == ',' && parts.size() == 2);
  }
  if (joined == 0) return false;
  const bool is_rare = separator == '|' || separator == ';';  // Within a name.
  const bool has_few_parts = places.size() < texts.size() || sums.size() < texts.size();
  if (std::ranges::all_of(places, [](auto& part) { return !!ascii::parse_count(part.first); })) {
    if (!is_rare && numbers == joined) return false;
    if (!std::has_single_bit(lengths)) return true;  // Or they may be coordinates.
  } else if (is_rare ? nested + loose > 0
                     : 2 * nested > joined && 2 * loose >= joined && has_few_parts) {
    return true;
  }
  const bool is_likely = separator == ',' ? 2 * std::max(nested, loose) > joined
                                          : 2 * loose > joined && 4 * words >= 7 * places.size();
  const bool is_hinted = columns.label_heading == "tags" ||
                         (columns.label_heading.ends_with("labels") && 3 * loose >= joined);
  if (!may_throw || !(is_likely || is_rare || is_hinted)) return false;
  refuse_list("it is ambiguous whether ", quote(*example), " is one label or more. Pass ",
              "multi_label=True or multi_label=False, or caption= if it is text.");
}

void check_spellings(std::span<const std::string> classes) {
  TextMap<std::string_view> seen;
  const auto refuse_both = [](std::string_view one, std::string_view other, std::string_view what) {
    refuse_list("it has both ", quote(one), " and ", quote(other), ", ", what,
                ". Mend the list, or name each class once in classes=. If they are "
                "different classes, pass match_case=True.");
  };
  for (const std::string& name : classes) {
    // An alphabet of classes has both cases of a letter.
    if (name.size() <= 2 && classes.size() > 26) continue;
    const auto [twin, is_new] = seen.emplace(fold_spelling(name), name);
    if (!is_new) refuse_both(twin->second, name, "which differ only in spelling");
  }
  // In UTF-8, these bytes start the combining accents and the accented Latin letters.
  const auto has_mark = [](auto& name) { return name.find('\xcc') < name.size() && is_utf8(name); };
  const auto has_accent = [](auto& name) {
    return name.find_first_of("\xc3\xc4\xc5") < name.size();
  };
  const auto apart = std::ranges::find_if(classes, has_mark);
  const auto whole = std::ranges::find_if(classes, has_accent);
  if (apart < classes.end() && whole < classes.end()) refuse_both(*apart, *whole, "in NFD and NFC");
}

}  // namespace feedline
