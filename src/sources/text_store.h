#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace feedline {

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
