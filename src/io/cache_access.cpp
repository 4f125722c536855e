#include "io/cache_access.h"

#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <vector>

#include "core/text.h"
#include "feedline/error.h"
#include "io/ascii.h"
#include "io/environment.h"

namespace feedline {
namespace {

constexpr uid_t kSameOwner = -1;

std::optional<gid_t> find_group(const std::string& name) {
  if (const std::optional<gid_t> number = ascii::parse<gid_t>(name)) return number;
  group entry = {};
  group* found = nullptr;
  std::vector<char> members(4096);
  while (getgrnam_r(name.c_str(), &entry, members.data(), members.size(), &found) == ERANGE) {
    members.resize(2 * members.size());
  }
  return found != nullptr ? std::optional(found->gr_gid) : std::nullopt;
}

}  // namespace

CacheAccess CacheAccess::from_environment() {
  const std::string name = variable("FEEDLINE_CACHE_GROUP");
  CacheAccess access;
  if (name.empty()) return access;
  access.group_ = find_group(name);
  if (!access.group_ ||
      !(geteuid() == 0 || *access.group_ == getegid() || group_member(*access.group_) != 0)) {
    throw ConfigError(concat("FEEDLINE_CACHE_GROUP is \"", name,
                             "\", which is none of this user's ",
                             "groups. Name one that `id` shows, or unset it for a private cache."));
  }
  return access;
}

void CacheAccess::create_folders(const std::filesystem::path& folder) const {
  std::filesystem::path path;
  for (const std::filesystem::path& part : folder) {
    path /= part;
    if (mkdir(path.c_str(), S_IRWXU) != 0) continue;
    const bool is_shared = group_ && lchown(path.c_str(), kSameOwner, *group_) == 0;
    chmod(path.c_str(), is_shared ? S_ISGID | S_IRWXU | S_IRWXG : S_IRWXU);
  }
}

void CacheAccess::grant(int descriptor) const {
  const bool is_shared = group_ && fchown(descriptor, kSameOwner, *group_) == 0;
  fchmod(descriptor, is_shared ? kPrivateFile | S_IRGRP | S_IWGRP : kPrivateFile);
}

bool CacheAccess::may_read(int descriptor) const {
  struct stat status = {};
  return may_write(descriptor) || (fstat(descriptor, &status) == 0 && status.st_uid == 0 &&
                                   (status.st_mode & (S_IWGRP | S_IWOTH)) == 0);
}

bool CacheAccess::may_write(int descriptor) const {
  struct stat status = {};
  if (fstat(descriptor, &status) != 0) return false;
  return status.st_uid == geteuid() || (status.st_gid == group_ && (status.st_mode & S_IRWXO) == 0);
}

bool make_private(const std::filesystem::path& path) {
  struct stat status = {};
  return stat(path.c_str(), &status) == 0 && status.st_uid == geteuid() &&
         (status.st_mode & (S_IRWXG | S_IRWXO)) != 0 &&
         chmod(path.c_str(), status.st_mode & S_IRWXU) == 0;
}

}  // namespace feedline
