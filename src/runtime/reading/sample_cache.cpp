#include "runtime/reading/sample_cache.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace feedline {
namespace {

/// The allocator's and the table's share of each entry, and of each of its fields.
constexpr std::size_t kBookkeepingBytes = 160;

std::size_t bytes_in(Sample& sample) {
  std::size_t bytes = kBookkeepingBytes;
  for (const Value& value : sample) bytes += kBookkeepingBytes + value.bytes().size();
  return bytes;
}

}  // namespace

KeptSample::KeptSample(Sample& sample, std::vector<std::optional<DecodedImage>> images)
    : images_(std::move(images)), bytes_(bytes_in(sample)) {
  values_.reserve(sample.schema().size());
  for (const Value& value : sample) {
    std::span<const std::byte> bytes = value.bytes();
    if (!images_.empty() && images_[values_.size()]) {
      bytes_ = bytes_ - bytes.size() + images_[values_.size()]->bytes();
      bytes = {};
    }
    values_.push_back({value.form(), value.dtype(), value.shape(), value.expected_size(),
                       value.expects_upright(), std::vector(bytes.begin(), bytes.end())});
  }
}

void KeptSample::restore(Sample& sample) const {
  for (std::size_t position = 0; position < values_.size(); ++position) {
    const KeptValue& kept = values_[position];
    Value& value = sample[position];
    if (kept.form == Value::Form::kUnset) continue;
    const std::span<std::byte> memory = kept.form == Value::Form::kArray
                                            ? value.allocate(kept.dtype, kept.shape)
                                            : value.allocate_bytes(kept.bytes.size());
    std::copy(kept.bytes.begin(), kept.bytes.end(), memory.begin());
    if (kept.expected_size) value.expect_size(*kept.expected_size);
    if (kept.expects_upright) value.expect_upright();
  }
}

SampleCache::SampleCache(std::size_t budget_bytes, std::int64_t samples, const Pipeline& pipeline)
    : samples_(samples), pipeline_(pipeline), budget_bytes_(budget_bytes) {
  totals_.holds_pixels = pipeline.takes_decoded_images();
}

bool SampleCache::contains(std::int64_t index) const {
  const MutexLock lock(mutex_);
  return entries_.contains(index);
}

SampleCache::Entry SampleCache::find(std::int64_t index) {
  const MutexLock lock(mutex_);
  const auto found = entries_.find(index);
  if (found == entries_.end()) return nullptr;
  ++totals_.hits;
  return found->second;
}

SampleCache::Entry SampleCache::prepare(Sample& sample, Workspace& workspace) try {
  if (std::ranges::count(sample, Value::Form::kLargeFile, &Value::form) > 0) return nullptr;
  MutexLock lock(mutex_);
  std::size_t room = budget_bytes_ - totals_.bytes;
  const bool holds_pixels = totals_.holds_pixels;
  lock.unlock();
  if (holds_pixels) {
    if (auto images = pipeline_.decode_images(sample, room, workspace)) {
      return std::make_shared<KeptSample>(sample, std::move(*images));
    }
    lock.lock();
    const Entries dropped = give_up_on_pixels();
    room = budget_bytes_ - totals_.bytes;
    lock.unlock();
  }
  if (bytes_in(sample) > room) return nullptr;
  pipeline_.verify_images(sample, workspace);
  return std::make_shared<KeptSample>(sample, std::vector<std::optional<DecodedImage>>());
} catch (const DataError&) {
  return nullptr;  // The pipeline reports the damage if this crop needs that part.
}

void SampleCache::insert(std::int64_t index, Entry entry) {
  Entries dropped;
  const MutexLock lock(mutex_);
  ++totals_.misses;
  // Another thread may have given up on pixels meanwhile, or kept this sample.
  if (!entry || (!totals_.holds_pixels && !entry->images().empty())) return;
  if (entries_.contains(index)) return;
  const std::size_t bytes = entry->bytes();
  const bool fits = bytes <= budget_bytes_ - totals_.bytes;
  if (fits) {
    entries_.emplace(index, std::move(entry));
    totals_.bytes += bytes;
    squared_bytes_ += static_cast<double>(bytes) * static_cast<double>(bytes);
  }
  if (totals_.holds_pixels && (!fits || pixels_will_not_fit())) dropped = give_up_on_pixels();
}

/// Whether the rest will overflow the budget even if these were unusually large.
bool SampleCache::pixels_will_not_fit() const {
  constexpr std::size_t kFewestToJudge = 32;
  constexpr double kStandardErrors = 3;
  if (entries_.size() < kFewestToJudge) return false;
  const auto count = static_cast<double>(entries_.size());
  const double mean = static_cast<double>(totals_.bytes) / count;
  const double error = std::sqrt(std::max(0.0, squared_bytes_ / count - mean * mean) / count);
  return (mean - kStandardErrors * error) * (static_cast<double>(samples_) - count) >
         static_cast<double>(budget_bytes_ - totals_.bytes);
}

SampleCache::Entries SampleCache::give_up_on_pixels() {
  if (!std::exchange(totals_.holds_pixels, false)) return {};
  totals_.bytes = 0;
  return std::exchange(entries_, {});
}

void SampleCache::clear() {
  Entries dropped;
  const MutexLock lock(mutex_);
  dropped.swap(entries_);
  totals_.bytes = 0;
}

void SampleCache::give_way() noexcept {
  Entries dropped;
  const MutexLock lock(mutex_);
  dropped.swap(entries_);
  totals_.bytes = budget_bytes_ = 0;
  totals_.holds_pixels = false;
}

CacheTotals SampleCache::totals() const {
  const MutexLock lock(mutex_);
  return totals_;
}

}  // namespace feedline
