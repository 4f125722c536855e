// The cache folder, which holds the seek index, the indexes of tar shards, unpacked copies of
// gzipped shards, remote data, and images' sizes. Losing any of it costs only speed.
//
// Wherever a `cache_dir` is left empty, it is FEEDLINE_CACHE_DIR, else `feedline` in the user's
// cache folder, or a folder on a local disk if that one is on the network. The caches are private
// to the user, unless FEEDLINE_CACHE_GROUP names a group to share them with. Sizes such as "20GB"
// in these variables cap them:
//
//   FEEDLINE_INDEX_LIMIT     8GB    the seek index
//   FEEDLINE_UNPACKED_LIMIT  100GB  unpacked shards, but for those that were used within a day
//   FEEDLINE_REMOTE_LIMIT    20GB   remote data
#pragma once

#include <cstdint>
#include <filesystem>

namespace feedline {

struct CacheUsage {
  std::filesystem::path folder;  ///< Empty if the user has no cache folder.
  std::int64_t indexed_files = 0;
  std::uint64_t index_bytes = 0;
  std::uint64_t index_limit = 0;
  std::int64_t indexed_shards = 0;
  std::uint64_t shard_index_bytes = 0;
  std::uint64_t unpacked_bytes = 0;
  std::uint64_t unpacked_limit = 0;
  std::uint64_t remote_bytes = 0;
  std::uint64_t remote_limit = 0;
  std::uint64_t image_size_bytes = 0;  ///< Of the sizes that Buckets has read.
};

CacheUsage cache_usage(const std::filesystem::path& cache_dir = {});

/// Removes Feedline's own files and no others. Running loaders come to no harm. Throws Error if a
/// file cannot be removed.
void clear_cache(const std::filesystem::path& cache_dir = {});

}  // namespace feedline
