#include "feedline/cache.h"

#include "core/text.h"
#include "feedline/error.h"
#include "io/disk_index.h"
#include "io/remote/remote_cache.h"
#include "io/shard_cache.h"

namespace feedline {
namespace {

namespace fs = std::filesystem;

/// Of the files that exist.
std::uint64_t total_bytes(const std::vector<fs::path>& files) {
  std::uint64_t total = 0;
  for (const fs::path& path : files) {
    std::error_code error;
    const std::uintmax_t bytes = fs::file_size(path, error);
    if (!error) total += bytes;
  }
  return total;
}

/// Removes those that exist, and then their folder if that leaves it empty. Throws Error.
void remove_files(const std::vector<fs::path>& files) {
  std::error_code error;
  for (const fs::path& path : files) {
    if (!fs::exists(fs::symlink_status(path, error))) continue;
    fs::remove(path, error);
    if (error) throw Error(concat("cannot remove ", path.string(), ": ", error.message()));
  }
  const fs::path folder = files.empty() ? "" : files.front().parent_path();
  if (fs::is_directory(fs::symlink_status(folder, error))) fs::remove(folder, error);
}

}  // namespace

CacheUsage cache_usage(const fs::path& cache_dir) {
  const CacheFolder folder(cache_dir);
  CacheUsage usage = {folder.path()};
  usage.indexed_files = DiskIndex(folder).entries();
  usage.index_bytes = total_bytes(kSeekIndexTables.paths(folder));
  usage.index_limit = DiskIndex::limit();
  add_shard_usage(folder, usage);
  usage.remote_bytes = total_bytes(kRemoteTables.paths(folder));
  usage.remote_limit = remote_limit();
  usage.image_size_bytes = total_bytes(kImageSizeTables.paths(folder));
  return usage;
}

void clear_cache(const fs::path& cache_dir) {
  const CacheFolder folder(cache_dir);
  remove_files(kSeekIndexTables.paths(folder));
  remove_files(shard_cache_files(folder));
  remove_files(kRemoteTables.paths(folder));
  remove_files(kImageSizeTables.paths(folder));
}

}  // namespace feedline
