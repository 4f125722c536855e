#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>

#include "feedline/byte_size.h"
#include "io/cache_table.h"

namespace feedline {

/// What is known of a whole object in the cache. It is stored as it is.
struct CachedObject {
  ContentKey content = {};
  std::int64_t size = 0;
  std::uint64_t version = 0;
  std::int64_t checked_ns = 0;           ///< When the server last confirmed it, in Unix time.
  std::array<char, 112> condition = {};  ///< The conditional header for that, padded with zeros.
  /// A hash of the credentials with which it was checked. Release 0.1.0 clears the top byte of
  /// this, and kept every account's objects as if they were anonymous.
  std::uint64_t credentials = 0;
};

/// Remote data in a cache folder: `remote-v1/0` to `31`, each a CacheTable. Objects go by a hash of
/// their identity, so no address is stored. Thread-safe, but not across a fork.
class RemoteCache {
 public:
  RemoteCache(const CacheFolder& folder, std::uint64_t limit);

  bool is_on() const { return !files_.empty(); }
  /// Whether it is on, and took the latest range of some size.
  bool has_room() const { return is_on() && has_room_; }

  /// Parts of an object, whose identity must cover its version.
  bool find_range(ContentKey object, std::int64_t offset, std::span<std::byte> into);
  void insert_range(ContentKey object, std::int64_t offset, std::span<const std::byte> bytes);
  void erase_range(ContentKey object, std::int64_t offset, std::int64_t length);

  /// Whole objects. These need is_on().
  std::optional<CachedObject> find(ContentKey object);
  bool read(ContentKey object, const CachedObject& known, std::span<std::byte> into);
  /// Fills in the content's key and size.
  void insert(ContentKey object, CachedObject known, std::span<const std::byte> bytes);
  void update(ContentKey object, const CachedObject& known);
  void erase(ContentKey object);

 private:
  CacheTable& file_of(ContentKey key) { return files_[key.high % files_.size()]; }

  std::deque<CacheTable> files_;
  std::atomic<bool> has_room_ = true;
};

/// `given`, or else FEEDLINE_REMOTE_LIMIT or the default, in bytes. Throws ConfigError.
std::uint64_t remote_limit(const std::optional<ByteSize>& given = {});

}  // namespace feedline
