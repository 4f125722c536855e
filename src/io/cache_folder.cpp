#include "io/cache_folder.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <string>

#include "core/text.h"
#include "feedline/error.h"
#include "io/ascii.h"
#include "io/environment.h"
#include "io/file.h"

namespace feedline {
namespace {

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

std::vector<fs::path> CacheFolder::numbered_files(std::string_view name, int count) const {
  std::vector<fs::path> paths;
  for (int number = 0; number < count && !path_.empty(); ++number) {
    paths.push_back(path_ / name / std::to_string(number));
  }
  return paths;
}

std::uint64_t total_bytes(std::span<const std::filesystem::path> files) {
  std::uint64_t total = 0;
  for (const std::filesystem::path& path : files) {
    std::error_code error;
    const std::uintmax_t bytes = std::filesystem::file_size(path, error);
    if (!error) total += bytes;
  }
  return total;
}

void remove_cache_files(std::span<const std::filesystem::path> files) {
  std::error_code error;
  for (const fs::path& path : files) {
    if (!fs::exists(fs::symlink_status(path, error))) continue;
    fs::remove(path, error);
    if (error) throw Error(concat("cannot remove ", path.string(), ": ", error.message()));
  }
  const fs::path folder = files.empty() ? "" : files.front().parent_path();
  if (fs::is_directory(fs::symlink_status(folder, error))) fs::remove(folder, error);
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
