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
  while (loading_.contains(&slot)) wait_for_change(context);
  if (std::shared_ptr<const void> found = find_locked(slot)) return found;

  loading_.insert(&slot);
  Loaded loaded;
  try {
    const MutexUnlock unlocked(mutex_);
    loaded = make();
  } catch (...) {  // Ctrl-C too.
    loading_.erase(&slot);
    changed_.notify_all();
    throw;
  }
  loading_.erase(&slot);
  changed_.notify_all();
  store(slot, loaded);
  return loaded.value;
}

void PageCache::wait_for_change(const ReadContext& context) {
  changed_.wait_until(mutex_, Clock::now() + kWaitSlice);
  const MutexUnlock unlocked(mutex_);
  context.check_cancelled();
}

PageCache::Reservation::Reservation(PageCache& cache, std::size_t bytes, const ReadContext& context)
    : cache_(cache), bytes_(bytes) {
  constexpr std::size_t kMostReserved = 512 << 20;
  const MutexLock lock(cache.mutex_);
  // In turn, since the earliest read is that of the earliest batch.
  const auto turn = cache.queue_.insert(cache.queue_.end(), this);
  try {
    while (turn != cache.queue_.begin() ||
           (cache.reserved_ > 0 && cache.reserved_ + bytes > kMostReserved)) {
      cache.wait_for_change(context);
    }
  } catch (...) {
    cache.queue_.erase(turn);
    cache.changed_.notify_all();
    throw;
  }
  cache.queue_.erase(turn);
  cache.reserved_ += bytes;
  if (!cache.queue_.empty()) cache.changed_.notify_all();
}

PageCache::Reservation::~Reservation() {
  const MutexLock lock(cache_.mutex_);
  cache_.reserved_ -= bytes_;
  if (!cache_.queue_.empty()) cache_.changed_.notify_all();
}

PageCache::Turn::Turn(PageCache& cache) : cache_(cache) {
  constexpr int kMostTurns = 8;
  const MutexLock lock(cache.mutex_);
  is_granted_ = cache.turns_ < kMostTurns;
  if (is_granted_) ++cache.turns_;
}

PageCache::Turn::~Turn() {
  const MutexLock lock(cache_.mutex_);
  if (is_granted_) --cache_.turns_;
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
