#include "io/disk_index.h"

namespace feedline {

bool DiskIndex::find(ContentKey key, std::span<std::uint8_t> bytes) {
  const bool found = !tables_.empty() && tables_[key.high % tables_.size()].find(key, bytes);
  if (found) ++hits_;
  return found;
}

void DiskIndex::insert(ContentKey key, std::span<const std::uint8_t> bytes) {
  ++built_;
  if (tables_.empty() || !tables_[key.high % tables_.size()].insert(key, bytes)) ++unsaved_;
}

std::int64_t DiskIndex::entries() {
  std::int64_t count = 0;
  for (CacheTable& table : tables_) count += table.entries();
  return count;
}

}  // namespace feedline
