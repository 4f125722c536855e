#include "io/shard_cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <iomanip>
#include <vector>

#include "core/text.h"
#include "io/cache_folder.h"

namespace feedline {
namespace {

namespace fs = std::filesystem;

constexpr int kStemLength = 32;
// In the order of Part.
constexpr auto kEndings =
    std::to_array<std::string_view>({".index", ".index.draft", ".tar", ".tar.draft", ".lock"});

fs::path shard_folder(const fs::path& cache_dir) {
  const fs::path folder = resolve_cache_folder(cache_dir);
  return folder.empty() ? folder : folder / "shards-v1";
}

struct OwnFile {
  fs::path path;
  ShardCacheEntry::Part part;
};

std::vector<OwnFile> own_files(const fs::path& cache_dir) {
  std::vector<OwnFile> files;
  std::error_code error;
  for (fs::directory_iterator entry(shard_folder(cache_dir), error);
       entry != fs::directory_iterator(); entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.find_first_not_of("0123456789abcdef") != kStemLength) continue;
    const auto* ending = std::find(kEndings.begin(), kEndings.end(), name.substr(kStemLength));
    if (ending == kEndings.end()) continue;
    files.push_back({*entry, static_cast<ShardCacheEntry::Part>(ending - kEndings.begin())});
  }
  return files;
}

}  // namespace

ShardCacheEntry::ShardCacheEntry(const fs::path& cache_dir, const std::string& identity) {
  const fs::path folder = shard_folder(cache_dir);
  if (folder.empty()) return;
  const XXH128_hash_t hash = XXH3_128bits(identity.data(), identity.size());
  stem_ = folder / concat(std::hex, std::setfill('0'), std::setw(kStemLength / 2), hash.high64,
                          std::setw(kStemLength / 2), hash.low64);
}

std::string ShardCacheEntry::path(Part part) const {
  return stem_.empty() ? stem_ : std::string(stem_).append(kEndings[part]);
}

ShardCacheClaim::ShardCacheClaim(const ShardCacheEntry& entry)
    : path_(entry.path(ShardCacheEntry::kLock)) {
  std::error_code error;
  fs::create_directories(fs::path(path_).parent_path(), error);
  descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW, 0666);
  held_by_another_ =
      descriptor_ >= 0 && flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

ShardCacheClaim::~ShardCacheClaim() {
  if (descriptor_ < 0) return;
  if (!held_by_another_) unlink(path_.c_str());
  close(descriptor_);
}

void add_shard_usage(const fs::path& cache_dir, CacheUsage& usage) {
  for (const auto& [path, part] : own_files(cache_dir)) {
    std::error_code error;
    const std::uintmax_t bytes = fs::file_size(path, error);
    if (error) continue;
    const bool is_copy = part == ShardCacheEntry::kCopy || part == ShardCacheEntry::kCopyDraft;
    (is_copy ? usage.unpacked_bytes : usage.shard_index_bytes) += bytes;
    if (part == ShardCacheEntry::kIndex) ++usage.indexed_shards;
  }
}

void clear_shard_cache(const fs::path& cache_dir) {
  std::vector<fs::path> paths;
  for (const OwnFile& file : own_files(cache_dir)) paths.push_back(file.path);
  remove_cache_files(paths);
}

}  // namespace feedline
