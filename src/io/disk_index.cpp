#include "io/disk_index.h"

#include <memory>

namespace feedline {
namespace {

/// An entry of this size only gives the length of a video's index, so the counts leave it out.
constexpr std::size_t kLengthBytes = sizeof(std::uint64_t);

}  // namespace

bool DiskIndex::find(ContentKey key, std::span<std::uint8_t> bytes) {
  const bool found = !tables_.empty() && tables_[key.high % tables_.size()].find(key, bytes);
  if (found && bytes.size() != kLengthBytes) ++hits_;
  return found;
}

void DiskIndex::insert(ContentKey key, std::span<const std::uint8_t> bytes) {
  const bool is_saved = !tables_.empty() && tables_[key.high % tables_.size()].insert(key, bytes);
  if (bytes.size() == kLengthBytes) return;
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
