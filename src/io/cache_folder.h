#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

namespace feedline {

/// Who may read and write a cache: its user alone, or the members of one group. Neither the umask
/// nor a folder's default ACL has a say.
class CacheAccess {
 public:
  /// What a file is created with, before grant().
  static constexpr mode_t kPrivateFile = 0600;

  /// Private.
  CacheAccess() = default;
  /// Shared if FEEDLINE_CACHE_GROUP is set. Throws ConfigError unless the user is in that group.
  static CacheAccess from_environment();

  const std::optional<gid_t>& group() const { return group_; }

  /// Creates a folder and its missing parents. Those that exist are left as they are. A failure
  /// shows when a file is created there.
  void create_folders(const std::filesystem::path& folder) const;
  /// Gives a new file its mode and group.
  void grant(int descriptor) const;

  /// Whether a file that is found in the cache may be used. Another user could have planted it, to
  /// forge data or to read what is written there. Root's files may be read by anyone who can.
  bool may_read(int descriptor) const;
  bool may_write(int descriptor) const;

 private:
  std::optional<gid_t> group_;
};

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

 private:
  CacheAccess access_;
  std::filesystem::path path_;
};

/// Reads "8GB", "1.5 GiB" or "4096". Throws ConfigError, which names `option`.
std::uint64_t parse_size(std::string_view option, std::string_view text);

/// The size in an environment variable, if that is set. Throws as parse_size() does.
std::uint64_t size_from_variable(const char* name, std::uint64_t otherwise);

}  // namespace feedline
