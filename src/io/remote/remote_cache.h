#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <optional>
#include <span>
#include <string_view>

#include "feedline/byte_size.h"
#include "feedline/cache.h"
#include "io/cache_table.h"

namespace feedline {

/// What is known of a whole object in the cache. It is stored as it is.
struct CachedObject {
  ContentKey content = {};
  std::int64_t size = 0;
  std::uint64_t version = 0;
  std::int64_t checked_ns = 0;           ///< When the server last vouched for it, in Unix time.
  std::array<char, 120> condition = {};  ///< The header that asks it to again; padded with zeros.
};

/// Remote data in a cache folder: `remote-v1/0` to `31`, each a CacheTable. Objects go by a hash of
/// their identity, so no address is stored. Thread-safe, but not across a fork.
class RemoteCache {
 public:
  /// `cache_dir` is as the user gave it.
  RemoteCache(const std::filesystem::path& cache_dir, std::uint64_t limit);

  bool is_on() const { return !files_.empty(); }

  static ContentKey key_of(std::string_view identity);

  /// Parts of an object, whose identity must cover its version.
  bool find_range(ContentKey object, std::int64_t offset, std::span<std::byte> into);
  void insert_range(ContentKey object, std::int64_t offset, std::span<const std::byte> bytes);

  /// Whole objects. These need is_on().
  std::optional<CachedObject> find(ContentKey object);
  bool read(ContentKey object, const CachedObject& known, std::span<std::byte> into);
  /// Fills in the content's key and size.
  void insert(ContentKey object, CachedObject known, std::span<const std::byte> bytes);
  void update(ContentKey object, const CachedObject& known);

 private:
  CacheTable& file_of(ContentKey key) { return files_[key.high % files_.size()]; }

  std::deque<CacheTable> files_;
};

/// `given`, or else FEEDLINE_REMOTE_LIMIT or the default, in bytes. Throws ConfigError.
std::uint64_t remote_limit(const std::optional<ByteSize>& given = {});

void add_remote_usage(const std::filesystem::path& cache_dir, CacheUsage& usage);
/// Throws Error if a file cannot be removed.
void clear_remote_cache(const std::filesystem::path& cache_dir);

}  // namespace feedline
