#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "feedline/cache.h"
#include "io/cache_folder.h"
#include "io/file.h"

namespace feedline {

/// The files that a cache folder has for one shard, in `shards-v1`. They are named after the
/// shard's path or address, so a changed shard's files replace the old ones.
class ShardCacheEntry {
 public:
  enum Part : std::uint8_t { kIndex, kIndexDraft, kCopy, kCopyDraft, kLock };

  /// Touches nothing.
  ShardCacheEntry(const CacheFolder& folder, const std::string& identity);

  /// Empty if there is no cache folder.
  std::string path(Part part) const;
  const CacheAccess& access() const { return access_; }

  /// Throws as File does, and DataError for a file that another user may have planted.
  std::shared_ptr<const File> open(Part part) const;

  /// Protects its copy from trim_unpacked_copies() for another day.
  void note_use() const;

 private:
  CacheAccess access_;
  std::string stem_;
};

/// Tells other processes that this one is building an entry, so that they need not. It only saves
/// work: nothing goes wrong if two hold it, and it ends with its process.
class ShardCacheClaim {
 public:
  /// Creates the entry's folder. Never waits.
  explicit ShardCacheClaim(const ShardCacheEntry& entry);
  ShardCacheClaim(const ShardCacheClaim&) = delete;
  ShardCacheClaim& operator=(const ShardCacheClaim&) = delete;
  ~ShardCacheClaim();

  /// False also where there is no locking, or no writing.
  bool is_held_by_another() const { return held_by_another_; }

 private:
  std::string path_;
  int descriptor_ = -1;
  bool held_by_another_ = false;
};

/// The cap on the copies, in bytes. Throws ConfigError if FEEDLINE_UNPACKED_LIMIT is no size.
std::uint64_t unpacked_limit();

/// While the copies take more than `limit`, removes the one that has been idle longest, if that is
/// over a day. Returns what the rest take. A source that still reads one unpacks it again.
std::uint64_t trim_unpacked_copies(const CacheFolder& folder, std::uint64_t limit);

void add_shard_usage(const CacheFolder& folder, CacheUsage& usage);

/// The files that Feedline has put in `shards-v1`, and no others.
std::vector<std::filesystem::path> shard_cache_files(const CacheFolder& folder);

}  // namespace feedline
