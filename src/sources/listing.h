// What the sources that list files have in common.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace feedline {

/// A map from strings that is searched without making one.
struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;
};
template <typename T>
using TextMap = std::unordered_map<std::string, T, TextHash, std::equal_to<>>;

/// The value of `text`, which is the map's size if it is new.
template <typename T>
T number_of(std::string_view text, TextMap<T>& numbers) {
  const auto found = numbers.find(text);
  return (found != numbers.end() ? found : numbers.emplace(text, numbers.size()).first)->second;
}

/// The keys of a map that number_of() filled, by their numbers.
template <typename T>
std::vector<std::string> texts_of(const TextMap<T>& numbers) {
  std::vector<std::string> texts(numbers.size());
  for (const auto& [text, number] : numbers) texts[number] = text;
  return texts;
}

/// Each name's position. Throws ConfigError if one comes twice.
TextMap<std::int64_t> labels_by_name(std::span<const std::string> classes);

/// Counts paths, and keeps the least as an example, whatever order they come in.
struct Tally {
  void add(std::string_view folder, std::string_view name);
  Tally& operator+=(const Tally& other);

  std::int64_t count = 0;
  std::string example;
};

/// "a, b, c, d, e and 7 more".
std::string first_few(std::span<const std::string> names, std::size_t shown = 5);

}  // namespace feedline
