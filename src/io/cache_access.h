#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>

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

/// Takes all access from the group and from others, if the user owns it. Says whether it did.
bool make_private(const std::filesystem::path& path);

}  // namespace feedline
