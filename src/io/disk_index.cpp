#include "io/disk_index.h"

#include <vector>

#include "feedline/cache.h"
#include "io/cache_folder.h"
#include "io/remote/remote_cache.h"
#include "io/shard_cache.h"

namespace feedline {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kShards = 8;

std::vector<fs::path> shard_paths(const fs::path& cache_dir) {
  return numbered_cache_files(cache_dir, "seek-index-v1", kShards);
}

}  // namespace

DiskIndex::DiskIndex(const fs::path& cache_dir) {
  const std::uint64_t limit = index_limit();
  for (const fs::path& path : shard_paths(cache_dir)) shards_.emplace_back(path, limit / kShards);
}

bool DiskIndex::find(ContentKey key, std::span<std::uint8_t> bytes) {
  const bool found = !shards_.empty() && shards_[key.high % kShards].find(key, bytes);
  if (found) ++hits_;
  return found;
}

void DiskIndex::insert(ContentKey key, std::span<const std::uint8_t> bytes) {
  ++built_;
  if (shards_.empty() || !shards_[key.high % kShards].insert(key, bytes)) ++unsaved_;
}

std::int64_t DiskIndex::entries() {
  std::int64_t count = 0;
  for (ShardFile& shard : shards_) count += shard.entries();
  return count;
}

CacheUsage cache_usage(const fs::path& cache_dir) {
  CacheUsage usage = {resolve_cache_folder(cache_dir), DiskIndex(cache_dir).entries(),
                      total_bytes(shard_paths(cache_dir)), index_limit()};
  add_shard_usage(cache_dir, usage);
  add_remote_usage(cache_dir, usage);
  return usage;
}

void clear_cache(const fs::path& cache_dir) {
  remove_cache_files(shard_paths(cache_dir));
  clear_shard_cache(cache_dir);
  clear_remote_cache(cache_dir);
}

}  // namespace feedline
