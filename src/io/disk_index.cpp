#include "io/disk_index.h"

#include <vector>

namespace feedline {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kTables = 8;

std::vector<fs::path> table_paths(const CacheFolder& folder) {
  return folder.numbered_files(CacheFolder::kSeekIndex, kTables);
}

std::uint64_t index_limit() {
  // ImageNet's training set needs about half of this.
  return size_from_variable("FEEDLINE_INDEX_LIMIT", 8'000'000'000);
}

}  // namespace

DiskIndex::DiskIndex(const CacheFolder& folder) {
  const std::uint64_t limit = index_limit();
  for (const fs::path& path : table_paths(folder)) {
    tables_.emplace_back(path, limit / kTables, CacheTable::kKeptWhenFull, folder.access());
  }
}

bool DiskIndex::find(ContentKey key, std::span<std::uint8_t> bytes) {
  const bool found = !tables_.empty() && tables_[key.high % kTables].find(key, bytes);
  if (found) ++hits_;
  return found;
}

void DiskIndex::insert(ContentKey key, std::span<const std::uint8_t> bytes) {
  ++built_;
  if (tables_.empty() || !tables_[key.high % kTables].insert(key, bytes)) ++unsaved_;
}

std::int64_t DiskIndex::entries() {
  std::int64_t count = 0;
  for (CacheTable& table : tables_) count += table.entries();
  return count;
}

void add_index_usage(const CacheFolder& folder, CacheUsage& usage) {
  usage.indexed_files = DiskIndex(folder).entries();
  usage.index_bytes = total_bytes(table_paths(folder));
  usage.index_limit = index_limit();
}

void clear_disk_index(const CacheFolder& folder) {
  remove_cache_files(table_paths(folder));
}

}  // namespace feedline
