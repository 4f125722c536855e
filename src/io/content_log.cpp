// A record is one word: 32 bits of the checksum, 31 of the version, and a flag for a failed check.
#include "io/content_log.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "feedline/error.h"

namespace feedline {
namespace {

constexpr std::uint64_t kChecksumBits = 0xffff'ffff'0000'0000;
constexpr std::uint64_t kVersionBits = 0xffff'fffe;
constexpr std::uint64_t kCheckFailed = 1;

}  // namespace

void refuse_changed_content() {
  throw DataError(
      "its content has changed since the source was made. Put the old data back, or make the "
      "source again.");
}

void ContentRecord::check(std::uint64_t version, std::span<const std::byte> bytes) {
  version &= kVersionBits;
  std::uint64_t state = state_.load(std::memory_order_relaxed);
  if (version != kNoVersion && (state & ~kChecksumBits) == version) return;
  const std::uint64_t checksum =
      std::max(XXH3_64bits(bytes.data(), bytes.size()) & kChecksumBits, ~kChecksumBits + 1);
  while (state == 0 || (state & kChecksumBits) == checksum) {
    if (state_.compare_exchange_weak(state, checksum | version, std::memory_order_relaxed)) return;
  }
  state_.fetch_or(kCheckFailed, std::memory_order_relaxed);
  refuse_changed_content();
}

void ContentRecord::forget() {
  std::uint64_t state = state_.load(std::memory_order_relaxed);
  if ((state & kCheckFailed) == 0) state_.compare_exchange_strong(state, 0);
}

ContentLog::ContentLog(std::int64_t samples, std::int64_t most)
    : spacing_(std::max<std::int64_t>(samples - 1, 0) / most + 1) {
  // The pages of a large calloc take no memory until they are written.
  void* zeros = std::calloc(samples / spacing_ + 1, sizeof(ContentRecord));
  if (zeros == nullptr) throw std::bad_alloc();
  records_.reset(static_cast<ContentRecord*>(zeros), [](void* memory) { std::free(memory); });
}

ContentRecord* ContentLog::find(std::int64_t sample) const {
  if (!records_) return nullptr;
  if (spacing_ == 1) return records_.get() + sample;
  return sample % spacing_ == 0 ? records_.get() + sample / spacing_ : nullptr;
}

void ContentLog::check(std::int64_t sample, std::uint64_t version,
                       std::span<const std::byte> bytes) const {
  if (ContentRecord* record = find(sample)) record->check(version, bytes);
}

void ContentLog::forget(std::int64_t sample) const {
  if (ContentRecord* record = find(sample)) record->forget();
}

}  // namespace feedline
