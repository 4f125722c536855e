// What the sources that list files have in common.
#pragma once

#include <algorithm>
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

/// Millions of short strings, at one byte each beyond their own. They lie in fixed chunks, because
/// a doubling vector would briefly hold everything twice.
class TextStore {
 public:
  /// A copy that ends with a zero, and lasts as long as the store, also through a move.
  const char* add(std::string_view text) {
    if (chunks_.empty() || chunks_.back().size() + text.size() >= chunks_.back().capacity()) {
      chunks_.emplace_back().reserve(std::max(kChunkBytes, text.size() + 1));
    }
    std::string& chunk = chunks_.back();
    const char* start = chunk.data() + chunk.size();
    chunk.append(text).push_back('\0');
    return start;
  }

 private:
  static constexpr std::size_t kChunkBytes = std::size_t{64} << 10U;

  std::vector<std::string> chunks_;
};

}  // namespace feedline
