#include "io/disk_index.h"

#include <memory>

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

ForkableIndex::~ForkableIndex() {
  if (const Opened* opened = opened_; !opened->origin.forked()) delete opened;
}

DiskIndex& ForkableIndex::own() {
  Opened* opened = opened_;
  if (opened->origin.forked()) {
    auto fresh = std::make_unique<Opened>(folder_);
    if (opened_.compare_exchange_strong(opened, fresh.get())) opened = fresh.release();
  }
  return opened->index;
}

}  // namespace feedline
