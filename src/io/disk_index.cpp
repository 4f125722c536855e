#include "io/disk_index.h"

#include <memory>

namespace feedline {

bool DiskIndex::find(ContentKey key, std::span<std::uint8_t> bytes) {
  const bool found = !tables_.empty() && table_of(key).find(key, bytes);
  if (found) ++hits_;
  return found;
}

void DiskIndex::insert(ContentKey key, std::span<const std::uint8_t> bytes) {
  const bool is_saved = !tables_.empty() && table_of(key).insert(key, bytes);
  ++built_;
  if (!is_saved) ++unsaved_;
}

std::optional<std::vector<std::uint8_t>> DiskIndex::find_sized(ContentKey key) {
  auto found = tables_.empty() ? std::nullopt : table_of(key).find_sized(key);
  if (found) ++hits_;
  return found;
}

void DiskIndex::insert_sized(ContentKey key, std::span<const std::uint8_t> bytes) {
  const bool is_saved = !tables_.empty() && table_of(key).insert_sized(key, bytes);
  ++built_;
  if (!is_saved) ++unsaved_;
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
