// A record is one word: 32 bits of the checksum, 31 of the version, and a flag for a failed check.
#include "io/changes.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <new>
#include <string>
#include <thread>

#include "feedline/detail/source_access.h"
#include "feedline/error.h"

namespace feedline {
namespace {

constexpr std::uint64_t kChecksumBits = 0xffff'ffff'0000'0000;
constexpr std::uint64_t kVersionBits = 0xffff'fffe;
constexpr std::uint64_t kCheckFailed = 1;

std::uint64_t hash_stamp(const FileStamp& stamp) {
  return XXH3_64bits(&stamp, sizeof(stamp));
}

/// Zero once the tick in which the file last changed is over.
std::chrono::nanoseconds rest_of_tick(const FileStamp& stamp) {
  using std::chrono::milliseconds;
  using std::chrono::seconds;
  const std::chrono::nanoseconds changed(stamp.changed_ns);
  const std::chrono::nanoseconds tick =
      milliseconds(changed % seconds(1) == seconds(0) ? 1020 : 20);
  const auto age = std::chrono::system_clock::now().time_since_epoch() - changed;
  return age > -tick && age < tick ? tick - age : std::chrono::nanoseconds(0);
}

bool has_content(const File& file, std::uint64_t content,
                 const std::function<bool()>& is_same) try {
  return sample_content(file) == content && (!is_same || is_same());
} catch (const StorageError&) {
  throw;
} catch (const DataError&) {
  return false;
}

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

std::uint64_t file_version(const FileStamp& stamp) {
  return rest_of_tick(stamp).count() > 0 ? ContentRecord::kNoVersion : hash_stamp(stamp);
}

void wait_until_changes_show(const FileStamp& stamp) {
  std::this_thread::sleep_for(rest_of_tick(stamp));
}

std::uint64_t sample_content(const File& file) {
  constexpr std::int64_t kBlockBytes = 64 << 10;
  constexpr std::int64_t kWholeBytes = 1 << 20;
  constexpr std::int64_t kBlocks = 4;
  const std::int64_t size = file.stamp_now().size;
  std::uint64_t hash = size;
  const auto add_block = [&](std::int64_t offset) {
    const std::string block = file.read_text(offset, kBlockBytes);
    hash = XXH3_64bits_withSeed(block.data(), block.size(), hash);
  };
  if (size <= kWholeBytes) {
    for (std::int64_t offset = 0; offset < size; offset += kBlockBytes) add_block(offset);
  } else {
    const std::int64_t last = size - kBlockBytes;
    for (std::int64_t block = 0; block < kBlocks - 1; ++block) {
      add_block(last / (kBlocks - 1) * block);
    }
    add_block(last);
  }
  return hash;
}

std::uint64_t detail::file_checksum(const std::filesystem::path& path) try {
  return sample_content(File(path));
} catch (const StorageError& error) {
  throw StorageError(path, -1, error.cause());
} catch (const DataError&) {
  return 0;
}

FileWatch::FileWatch(const File& file) : passed_(hash_stamp(file.stamp_at_opening())) {
  wait_until_changes_show(file.stamp_at_opening());
  content_ = sample_content(file);
}

std::optional<std::uint64_t> FileWatch::check(const File& file, const FileStamp& stamp,
                                              bool may_wait,
                                              const std::function<bool()>& is_same) const {
  const std::uint64_t version = hash_stamp(stamp);
  if (version == passed_) return version;
  if (version != failed_) {
    if (!may_wait) return std::nullopt;
    wait_until_changes_show(stamp);
    if (has_content(file, content_, is_same)) return passed_ = version;
    failed_ = version;
  }
  refuse_changed_content();
}

}  // namespace feedline
