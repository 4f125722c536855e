#include "sources/parquet/page_cache.h"

#include "io/waiting.h"

namespace feedline::parquet {

std::shared_ptr<const void> PageCache::find(const Slot& slot) {
  if (slot.is_kept_) return slot.kept_;
  const MutexLock lock(mutex_);
  return find_locked(slot);
}

std::shared_ptr<const void> PageCache::find_locked(const Slot& slot) {
  if (slot.is_kept_) return slot.kept_;
  const auto place = places_.find(&slot);
  if (place == places_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, place->second);
  return place->second->loaded.value;
}

std::shared_ptr<const void> PageCache::load(Slot& slot, const ReadContext& context,
                                            const std::function<Loaded()>& make) {
  const MutexLock lock(mutex_);
  while (loading_.contains(&slot)) {
    if (loaded_.wait_until(mutex_, Clock::now() + kWaitSlice)) continue;
    const MutexUnlock unlocked(mutex_);
    context.check_cancelled();
  }
  if (std::shared_ptr<const void> found = find_locked(slot)) return found;

  loading_.insert(&slot);
  Loaded loaded;
  std::exception_ptr failure;
  try {
    const MutexUnlock unlocked(mutex_);
    loaded = make();
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  loading_.erase(&slot);
  loaded_.notify_all();
  if (failure) std::rethrow_exception(failure);
  store(slot, loaded);
  return loaded.value;
}

void PageCache::store(Slot& slot, const Loaded& loaded) {
  constexpr std::size_t kMostBytes = 64 << 20;
  // However large they are, these stay: a row may need a page and a dictionary of several columns.
  constexpr std::size_t kLeastEntries = 8;
  if (loaded.bytes == 0) {
    slot.kept_ = loaded.value;
    slot.is_kept_ = true;
    return;
  }
  entries_.push_front({&slot, loaded});
  bytes_ += loaded.bytes;
  places_.emplace(&slot, entries_.begin());
  for (; bytes_ > kMostBytes && entries_.size() > kLeastEntries; entries_.pop_back()) {
    bytes_ -= entries_.back().loaded.bytes;
    places_.erase(entries_.back().slot);
  }
}

}  // namespace feedline::parquet
