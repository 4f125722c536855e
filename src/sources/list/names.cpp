// Tells class names from captions, from combinations of classes, and from misspellings.
#include <algorithm>
#include <array>
#include <bit>
#include <unordered_map>

#include "io/ascii.h"
#include "sources/list/cells.h"

namespace feedline {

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
