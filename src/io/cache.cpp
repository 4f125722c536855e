#include "feedline/cache.h"

#include "io/cache_folder.h"
#include "io/disk_index.h"
#include "io/remote/remote_cache.h"
#include "io/shard_cache.h"

namespace feedline {

CacheUsage cache_usage(const std::filesystem::path& cache_dir) {
  CacheUsage usage = {resolve_cache_folder(cache_dir)};
  add_index_usage(cache_dir, usage);
  add_shard_usage(cache_dir, usage);
  add_remote_usage(cache_dir, usage);
  return usage;
}

void clear_cache(const std::filesystem::path& cache_dir) {
  clear_disk_index(cache_dir);
  clear_shard_cache(cache_dir);
  clear_remote_cache(cache_dir);
}

}  // namespace feedline
