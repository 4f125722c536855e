#include "io/disk_index.h"

#include <string>
#include <vector>

#include "feedline/cache.h"
#include "io/cache_folder.h"
#include "io/shard_cache.h"

namespace feedline {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kShards = 8;

fs::path index_folder(const fs::path& cache_dir) {
  const fs::path folder = resolve_cache_folder(cache_dir);
  return folder.empty() ? folder : folder / "seek-index-v1";
}

std::vector<fs::path> shard_paths(const fs::path& cache_dir) {
  const fs::path folder = index_folder(cache_dir);
  std::vector<fs::path> paths;
  for (std::uint64_t shard = 0; shard < kShards && !folder.empty(); ++shard) {
    paths.push_back(folder / std::to_string(shard));
  }
  return paths;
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
  CacheUsage usage = {resolve_cache_folder(cache_dir), DiskIndex(cache_dir).entries(), 0,
                      index_limit()};
  for (const fs::path& path : shard_paths(cache_dir)) {
    std::error_code error;
    const std::uintmax_t bytes = fs::file_size(path, error);
    if (!error) usage.index_bytes += bytes;
  }
  add_shard_usage(cache_dir, usage);
  return usage;
}

void clear_cache(const fs::path& cache_dir) {
  remove_cache_files(shard_paths(cache_dir), index_folder(cache_dir));
  clear_shard_cache(cache_dir);
}

}  // namespace feedline
