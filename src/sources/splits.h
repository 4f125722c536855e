// Which names stand for the splits of one data set, whose class numbers must agree.
#pragma once

#include <algorithm>
#include <array>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "feedline/detail/source_access.h"
#include "io/ascii.h"

namespace feedline {

/// Of the splits that a data set has, the earliest here sets the class numbers for the others.
inline constexpr auto kSplitNames =
    std::to_array<std::string_view>({"train", "training", "trainval", "val", "valid", "validation",
                                     "dev", "eval", "test", "testing"});

/// Whether all of `name` is a split's, in any case.
inline bool is_split_name(std::string_view name) {
  return std::ranges::count(kSplitNames, ascii::lower(name)) > 0;
}

/// The words of `path` that name a split, as in val2017, pets_val, petsVal and vallist.
inline std::vector<std::string_view> split_names_in(std::string_view path) {
  const auto is_small = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  const auto is_capital = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
  std::vector<std::string_view> found;
  for (std::size_t start = 0, end = 0; start < path.size(); start = std::max(end, start + 1)) {
    end = start;
    while (end < path.size() && is_capital(path[end])) ++end;
    while (end < path.size() && is_small(path[end])) ++end;
    std::string_view word = path.substr(start, end - start);
    for (const std::string_view ending : {"list", "set", "data", "labels"}) {
      if (word.ends_with(ending)) word.remove_suffix(ending.size());
    }
    if (is_split_name(word)) found.push_back(word);
  }
  return found;
}

/// Where the splits that come before the one at `path` would lie, the earliest first: for
/// "val/labels.csv", "train/labels.csv" and so on. Only the last three parts of the path count.
/// There are none for a training set, or for a path that names no split.
inline std::vector<std::string> earlier_splits(std::string_view path) {
  std::size_t start = path.size();
  for (int slashes = 0; start > 0 && slashes < 3;) slashes += path[--start] == '/' ? 1 : 0;
  std::vector<std::string_view> words = split_names_in(path.substr(start));
  std::vector<std::string> paths;
  if (words.empty()) return paths;
  std::ranges::reverse(words);
  const std::string own = ascii::lower(words.front());
  for (std::size_t split = 0; kSplitNames[split] != own; ++split) {
    std::string other(path);
    // The last word is replaced first, and then each equal one too, as in val/val.csv.
    for (const std::string_view word : words) {
      if (ascii::lower(word) != own) continue;
      std::string name(kSplitNames[split]);
      for (std::size_t at = 0; at < name.size(); ++at) {
        if (word[std::min<std::size_t>(at, 1)] <= 'Z') name[at] += 'A' - 'a';
      }
      paths.push_back(other.replace(word.data() - path.data(), word.size(), name));
    }
  }
  return paths;
}

/// As earlier_splits(), for a path or an address, whose query stays as it is. So does its host,
/// since another bucket may be anybody's.
inline std::vector<std::string> places_of_earlier_splits(const std::string& place) {
  if (!detail::is_address(place))
    return earlier_splits(std::filesystem::absolute(place).lexically_normal().native());
  const std::size_t end =
      place.starts_with("s3:") ? place.size() : std::min(place.find('?'), place.size());
  const std::size_t start = std::min(place.find('/', place.find("//") + 2), end);
  std::vector<std::string> places = earlier_splits(place.substr(start, end - start));
  for (std::string& other : places) other.insert(0, place, 0, start).append(place, end);
  return places;
}

/// Whether a split keeps its `own` classes rather than take those of the `first` split. It does if
/// they start with the first's, so that no number differs, or if several have nothing in common
/// with them, as in few-shot learning. Names that `fold` makes equal are in common.
template <typename Fold>
bool keeps_own_classes(std::span<const std::string> own, std::span<const std::string> first,
                       Fold fold) {
  if (own.size() >= first.size() && std::ranges::equal(own.first(first.size()), first)) return true;
  std::unordered_set<std::string> known;
  for (const std::string& name : first) known.insert(fold(name));
  const auto is_known = [&](const std::string& name) { return known.contains(fold(name)); };
  return own.size() > 1 && std::ranges::none_of(own, is_known);
}

}  // namespace feedline
