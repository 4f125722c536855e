// Format version 1: cache tables, whose keys are the XXH3-128 of an identity. A record is the
// height and the width, as two little-endian i32.
#include "io/size_cache.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "core/sample_limits.h"

namespace feedline {
namespace {

using SizeRecord = std::array<std::uint8_t, sizeof(Size)>;

constexpr int kSizeTables = 4;
constexpr std::uint64_t kSizeTableLimit = 1'000'000'000;  // Room for about 20 million images.

std::vector<std::filesystem::path> size_table_paths(const CacheFolder& folder) {
  return folder.numbered_files(CacheFolder::kImageSizes, kSizeTables);
}

ContentKey size_key(std::string_view identity) {
  const XXH128_hash_t hash = XXH3_128bits(identity.data(), identity.size());
  return {hash.low64, hash.high64};
}

}  // namespace

SizeCache::SizeCache(const CacheFolder& folder) {
  for (const std::filesystem::path& path : size_table_paths(folder)) {
    tables_.emplace_back(path, kSizeTableLimit, CacheTable::kKeptWhenFull, folder.access());
  }
}

std::optional<Size> SizeCache::find(std::string_view identity) {
  const ContentKey key = size_key(identity);
  SizeRecord record = {};
  if (tables_.empty() || !tables_[key.high % kSizeTables].find(key, record)) return std::nullopt;
  const auto size = std::bit_cast<Size>(record);
  const auto [shorter, longer] = std::minmax(size.height, size.width);
  return shorter >= 1 && longer <= kMaxSide ? std::optional(size) : std::nullopt;
}

void SizeCache::insert(std::string_view identity, Size size) {
  if (tables_.empty()) return;
  const ContentKey key = size_key(identity);
  tables_[key.high % kSizeTables].assign(key, std::bit_cast<SizeRecord>(size));
}

void add_size_usage(const CacheFolder& folder, CacheUsage& usage) {
  usage.image_size_bytes = total_bytes(size_table_paths(folder));
}

void clear_size_cache(const CacheFolder& folder) {
  remove_cache_files(size_table_paths(folder));
}

}  // namespace feedline
