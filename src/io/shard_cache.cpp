#include "io/shard_cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <ctime>
#include <iomanip>
#include <vector>

#include "core/text.h"
#include "feedline/error.h"
#include "io/cache_table.h"

namespace feedline {
namespace {

namespace fs = std::filesystem;

constexpr std::time_t kHour = 3600;
constexpr int kStemLength = 32;
// In the order of Part.
constexpr auto kEndings =
    std::to_array<std::string_view>({".index", ".index.draft", ".tar", ".tar.draft", ".lock"});

fs::path shard_folder(const CacheFolder& folder) {
  return folder.path().empty() ? folder.path() : folder.path() / CacheFolder::kShards;
}

struct OwnFile {
  fs::path path;
  ShardCacheEntry::Part part;

  bool is_copy() const {
    return part == ShardCacheEntry::kCopy || part == ShardCacheEntry::kCopyDraft;
  }
};

std::vector<OwnFile> own_files(const CacheFolder& folder) {
  std::vector<OwnFile> files;
  std::error_code error;
  for (fs::directory_iterator entry(shard_folder(folder), error); entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.find_first_not_of("0123456789abcdef") != kStemLength) continue;
    const auto* ending = std::find(kEndings.begin(), kEndings.end(), name.substr(kStemLength));
    if (ending == kEndings.end()) continue;
    files.push_back({*entry, static_cast<ShardCacheEntry::Part>(ending - kEndings.begin())});
  }
  return files;
}

/// All zeros for a file that is gone.
struct stat status_of(const fs::path& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) status = {};
  return status;
}

}  // namespace

ShardCacheEntry::ShardCacheEntry(const CacheFolder& folder, const std::string& identity)
    : access_(folder.access()) {
  if (folder.path().empty()) return;
  const ContentKey hash = key_of(identity);
  stem_ = shard_folder(folder) / concat(std::hex, std::setfill('0'), std::setw(kStemLength / 2),
                                        hash.high, std::setw(kStemLength / 2), hash.low);
}

std::string ShardCacheEntry::path(Part part) const {
  return stem_.empty() ? stem_ : std::string(stem_).append(kEndings[part]);
}

std::shared_ptr<const File> ShardCacheEntry::open(Part part) const {
  auto file = std::make_shared<const File>(path(part));
  if (!access_.may_read(file->descriptor())) throw DataError("it belongs to another user");
  return file;
}

// It touches the index, since touching the copy would make that count as changed.
void ShardCacheEntry::note_use() const {
  const std::string index = path(kIndex);
  if (status_of(index).st_mtime > std::time(nullptr) - kHour) return;
  utimensat(AT_FDCWD, index.c_str(), nullptr, 0);
}

ShardCacheClaim::ShardCacheClaim(const ShardCacheEntry& entry)
    : path_(entry.path(ShardCacheEntry::kLock)) {
  entry.access().create_folders(fs::path(path_).parent_path());
  descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW,
                     CacheAccess::kPrivateFile);
  if (descriptor_ >= 0 && entry.access().may_write(descriptor_)) entry.access().grant(descriptor_);
  held_by_another_ =
      descriptor_ >= 0 && flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

ShardCacheClaim::~ShardCacheClaim() {
  if (descriptor_ < 0) return;
  if (!held_by_another_) unlink(path_.c_str());
  close(descriptor_);
}

std::uint64_t unpacked_limit() {
  return size_from_variable("FEEDLINE_UNPACKED_LIMIT", 100'000'000'000);
}

std::uint64_t trim_unpacked_copies(const CacheFolder& folder, std::uint64_t limit) {
  struct Copy {
    fs::path path;
    std::time_t last_used;
    std::uint64_t bytes;
  };
  std::vector<Copy> copies;
  std::uint64_t total = 0;
  for (const OwnFile& file : own_files(folder)) {
    if (!file.is_copy()) continue;
    const struct stat copy = status_of(file.path);
    const struct stat index =
        status_of(fs::path(file.path).replace_extension(kEndings[ShardCacheEntry::kIndex]));
    copies.push_back({file.path, std::max({copy.st_mtime, copy.st_atime, index.st_mtime}),
                      static_cast<std::uint64_t>(copy.st_size)});
    total += copies.back().bytes;
  }
  std::ranges::sort(copies, {}, &Copy::last_used);
  for (const Copy& copy : copies) {
    if (total <= limit || copy.last_used > std::time(nullptr) - 24 * kHour) break;
    if (unlink(copy.path.c_str()) == 0) total -= copy.bytes;
  }
  return total;
}

void add_shard_usage(const CacheFolder& folder, CacheUsage& usage) {
  usage.unpacked_limit = unpacked_limit();
  for (const OwnFile& file : own_files(folder)) {
    std::error_code error;
    const std::uintmax_t bytes = fs::file_size(file.path, error);
    if (error) continue;
    (file.is_copy() ? usage.unpacked_bytes : usage.shard_index_bytes) += bytes;
    if (file.part == ShardCacheEntry::kIndex) ++usage.indexed_shards;
  }
}

std::vector<fs::path> shard_cache_files(const CacheFolder& folder) {
  std::vector<fs::path> paths;
  for (const OwnFile& file : own_files(folder)) paths.push_back(file.path);
  return paths;
}

}  // namespace feedline
