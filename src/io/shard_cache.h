#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "feedline/cache.h"

namespace feedline {

/// The files that a cache folder has for one shard, in `shards-v1`. They are named after the
/// shard's path or address, so a changed shard's files replace the old ones.
class ShardCacheEntry {
 public:
  enum Part : std::uint8_t { kIndex, kIndexDraft, kCopy, kCopyDraft, kLock };

  /// `cache_dir` is as the user gave it. Touches nothing.
  ShardCacheEntry(const std::filesystem::path& cache_dir, const std::string& identity);

  /// Empty if there is no cache folder.
  std::string path(Part part) const;

 private:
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

void add_shard_usage(const std::filesystem::path& cache_dir, CacheUsage& usage);

/// Throws Error if a file cannot be removed.
void clear_shard_cache(const std::filesystem::path& cache_dir);

}  // namespace feedline
