#include "io/cache_folder.h"

#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <string>
#include <vector>

#include "core/text.h"
#include "feedline/error.h"
#include "io/ascii.h"
#include "io/environment.h"
#include "io/file.h"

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

namespace fs = std::filesystem;

constexpr std::array kCaches = {CacheFolder::kSeekIndex, CacheFolder::kShards, CacheFolder::kRemote,
                                CacheFolder::kImageSizes};

fs::path to_absolute(const std::string& path) {
  std::error_code error;  // The result is then empty.
  return fs::absolute(expand_home(path), error);
}

/// Whether it exists, and either it or what it links to is not this user's.
bool belongs_to_another(const fs::path& path) {
  struct stat status = {};
  return (lstat(path.c_str(), &status) == 0 && status.st_uid != geteuid()) ||
         (stat(path.c_str(), &status) == 0 && status.st_uid != geteuid());
}

bool is_writable(const fs::path& folder) {
  return eaccess(folder.c_str(), W_OK | X_OK) == 0;
}

/// Takes all access from the group and from others, if the user owns it. Returns whether it did.
bool make_private(const std::filesystem::path& path) {
  struct stat status = {};
  return stat(path.c_str(), &status) == 0 && status.st_uid == geteuid() &&
         (status.st_mode & (S_IRWXG | S_IRWXO)) != 0 &&
         chmod(path.c_str(), status.st_mode & S_IRWXU) == 0;
}

/// Only the caches' own folders are changed, since `folder` may be any, such as "." or /tmp.
void make_caches_private(const fs::path& folder) {
  for (const std::string_view name : kCaches) {
    if (belongs_to_another(folder / name) || !make_private(folder / name)) continue;
    std::error_code error;
    for (fs::directory_iterator file(folder / name, error); file != fs::directory_iterator();
         file.increment(error)) {
      if (fs::is_regular_file(file->symlink_status(error))) make_private(*file);
    }
  }
}

fs::path folder_in_home() {
  if (const std::string all = variable("XDG_CACHE_HOME"); all.starts_with('/'))
    return all + "/feedline";
  const std::string home = variable("HOME");
  return home.empty() ? fs::path() : to_absolute(home + "/.cache/feedline");
}

/// On a network file system, each insert would wait for a lock, and each look-up for the server.
fs::path default_folder() {
  fs::path usual = folder_in_home();
  if (usual.empty() || file_system_of(usual) != FileSystemType::kNetwork) return usual;
  make_caches_private(usual);  // An earlier release may have used it.
  const std::array<fs::path, 3> parents = {variable("TMPDIR"), "/var/tmp", "/tmp"};
  for (const fs::path& parent : parents) {
    fs::path local = parent / concat("feedline-", geteuid());
    if (parent.is_absolute() && is_writable(parent) && !belongs_to_another(local) &&
        file_system_of(local) == FileSystemType::kLocal) {
      return local;
    }
  }
  return usual;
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

CacheFolder::CacheFolder(const fs::path& cache_dir) : access_(CacheAccess::from_environment()) {
  const std::string given = cache_dir.empty() ? variable("FEEDLINE_CACHE_DIR") : cache_dir.native();
  path_ = given.empty() ? default_folder() : to_absolute(given);
  if (path_.empty()) return;
  make_caches_private(path_);
  const auto is_taken = [&](std::string_view name) { return belongs_to_another(path_ / name); };
  if (access_.group()) {
    path_ /= concat("group-", *access_.group());
  } else if (std::ranges::any_of(kCaches, is_taken) && is_writable(path_)) {
    path_ /= concat("user-", geteuid());
  }
}

std::uint64_t parse_size(std::string_view option, std::string_view text) {
  double amount = -1;
  const char* end = text.data() + text.size();
  const char* rest = std::from_chars(text.data(), end, amount, std::chars_format::fixed).ptr;
  std::string unit = ascii::lower({rest, end});
  std::erase(unit, ' ');
  if (unit.ends_with('b')) unit.pop_back();

  const std::size_t prefix =
      unit.empty() ? std::string_view::npos : std::string_view("kmgt").find(unit[0]);
  if (prefix != std::string_view::npos) {
    const bool binary = unit.substr(1) == "i";
    amount *= std::pow(binary ? 1024 : 1000, prefix + 1);
    unit.erase(0, binary ? 2 : 1);
  }
  if (unit.empty() && amount >= 0 && amount < 1e18) return static_cast<std::uint64_t>(amount);
  throw ConfigError(
      concat(option, R"( must be a size such as "8GB" or "500MiB", not ")", text, "\""));
}

std::uint64_t size_from_variable(const char* name, std::uint64_t otherwise) {
  const std::string text = variable(name);
  return text.empty() ? otherwise : parse_size(name, text);
}

}  // namespace feedline
