#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

#include "io/cache_access.h"

namespace feedline {

/// Where the caches lie, and who may use them. Each cache has a folder of its own in it.
class CacheFolder {
 public:
  static constexpr std::string_view kSeekIndex = "seek-index-v1";
  static constexpr std::string_view kShards = "shards-v1";
  static constexpr std::string_view kRemote = "remote-v1";
  static constexpr std::string_view kImageSizes = "image-sizes-v1";

  /// `cache_dir` is as the user gave it, and empty for the default. It creates nothing, but makes
  /// private the caches that it finds open to others. Throws ConfigError for a wrong variable.
  explicit CacheFolder(const std::filesystem::path& cache_dir);

  /// Absolute, or empty if there is none. It lies below `cache_dir` if the cache is a group's, or
  /// if another user has caches there.
  const std::filesystem::path& path() const { return path_; }
  const CacheAccess& access() const { return access_; }

  /// The files `name/0`, `name/1` and so on. None if there is no folder.
  std::vector<std::filesystem::path> numbered_files(std::string_view name, int count) const;

 private:
  CacheAccess access_;
  std::filesystem::path path_;
};

/// Of those that exist.
std::uint64_t total_bytes(std::span<const std::filesystem::path> files);

/// Removes those of `files` that exist, and then their folder if that leaves it empty. Throws
/// Error.
void remove_cache_files(std::span<const std::filesystem::path> files);

/// Reads "8GB", "1.5 GiB" or "4096". Throws ConfigError, which names `option`.
std::uint64_t parse_size(std::string_view option, std::string_view text);

/// The size in an environment variable, if that is set. Throws as parse_size() does.
std::uint64_t size_from_variable(const char* name, std::uint64_t otherwise);

}  // namespace feedline
