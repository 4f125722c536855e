#include "feedline/cache.h"

#include "io/cache_folder.h"
#include "io/disk_index.h"
#include "io/remote/remote_cache.h"
#include "io/shard_cache.h"
#include "io/size_cache.h"

namespace feedline {

CacheUsage cache_usage(const std::filesystem::path& cache_dir) {
  const CacheFolder folder(cache_dir);
  CacheUsage usage = {folder.path()};
  add_index_usage(folder, usage);
  add_shard_usage(folder, usage);
  add_remote_usage(folder, usage);
  add_size_usage(folder, usage);
  return usage;
}

void clear_cache(const std::filesystem::path& cache_dir) {
  const CacheFolder folder(cache_dir);
  clear_disk_index(folder);
  clear_shard_cache(folder);
  clear_remote_cache(folder);
  clear_size_cache(folder);
}

}  // namespace feedline
