#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace feedline {

/// A hash of a file's whole content, so that what it names cannot go stale.
struct ContentKey {
  std::uint64_t low;
  std::uint64_t high;
};

/// Their 128-bit XXH3.
ContentKey content_key(std::span<const std::uint8_t> bytes);
ContentKey key_of(std::string_view bytes);

/// Where codecs keep seek indexes, as plain bytes. It is a cache: it may forget anything, but it
/// never returns other bytes than it was given. Thread-safe.
class IndexStore {
 public:
  /// What it may spend on an entry beyond the entry's own bytes.
  static constexpr std::size_t kOverheadBytes = 80;

  virtual ~IndexStore() = default;

  /// Fills `bytes` if it has an entry of exactly that length.
  virtual bool find(ContentKey key, std::span<std::uint8_t> bytes) = 0;
  virtual void insert(ContentKey key, std::span<const std::uint8_t> bytes) = 0;

  /// The same for an entry whose length the reader cannot know. By default none is kept.
  virtual std::optional<std::vector<std::uint8_t>> find_sized(ContentKey /*key*/) { return {}; }
  virtual void insert_sized(ContentKey /*key*/, std::span<const std::uint8_t> /*bytes*/) {}
};

}  // namespace feedline
