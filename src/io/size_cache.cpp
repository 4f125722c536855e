// Format version 1: cache tables, whose keys are the XXH3-128 of an identity. A record is the
// height and the width, as two little-endian i32.
#include "io/size_cache.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "core/sample_limits.h"

namespace feedline {
namespace {

using SizeRecord = std::array<std::uint8_t, sizeof(Size)>;

constexpr std::uint64_t kSizeCacheLimit = 4'000'000'000;  // Room for about 80 million images.

}  // namespace

SizeCache::SizeCache(const CacheFolder& folder)
    : tables_(kImageSizeTables.open(folder, kSizeCacheLimit)) {}

std::optional<Size> SizeCache::find(std::string_view identity) {
  const ContentKey key = key_of(identity);
  SizeRecord record = {};
  if (tables_.empty() || !tables_[key.high % tables_.size()].find(key, record)) return std::nullopt;
  const auto size = std::bit_cast<Size>(record);
  const auto [shorter, longer] = std::minmax(size.height, size.width);
  return shorter >= 1 && longer <= kMaxSide ? std::optional(size) : std::nullopt;
}

void SizeCache::insert(std::string_view identity, Size size) {
  if (tables_.empty()) return;
  const ContentKey key = key_of(identity);
  tables_[key.high % tables_.size()].assign(key, std::bit_cast<SizeRecord>(size));
}

}  // namespace feedline
