#include "sources/tar/indexer.h"

#include <chrono>
#include <thread>
#include <utility>

#include "core/text.h"
#include "io/cache_folder.h"
#include "io/gzip.h"

namespace feedline {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;
using Entry = ShardCacheEntry;

void check_not_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw DataError("its indexing was stopped");
}

class StoppableBytes final : public ByteSource {
 public:
  StoppableBytes(const ByteSource& bytes, std::stop_token stop)
      : bytes_(&bytes), stop_(std::move(stop)) {}

  std::int64_t size() const override { return bytes_->size(); }
  void read(std::int64_t offset, std::span<std::byte> into) const override {
    check_not_stopped(stop_);
    bytes_->read(offset, into);
  }

 private:
  const ByteSource* bytes_;
  std::stop_token stop_;
};

/// From `start` to what was the end when it was made.
class Slice final : public ByteSource {
 public:
  Slice(std::shared_ptr<const ByteSource> whole, std::int64_t start)
      : whole_(std::move(whole)), start_(start), size_(whole_->size() - start) {}

  std::int64_t size() const override { return size_; }
  void read(std::int64_t offset, std::span<std::byte> into) const override {
    whole_->read(start_ + offset, into);
  }

 private:
  std::shared_ptr<const ByteSource> whole_;
  std::int64_t start_;
  std::int64_t size_;
};

/// File times advance in ticks, so a second change within a tick would leave the stamp as it is.
void wait_until_changes_show(const FileStamp& stamp) {
  const std::chrono::nanoseconds changed(stamp.changed_ns);
  const std::chrono::nanoseconds tick =
      milliseconds(changed % seconds(1) == seconds(0) ? 1020 : 20);
  const auto age = std::chrono::system_clock::now().time_since_epoch() - changed;
  if (age > -tick && age < tick) std::this_thread::sleep_for(tick - age);
}

std::optional<IndexedShard> load(const std::string& path, const Entry& entry) {
  const FileStamp stamp = File(path).stamp_at_opening();
  try {
    const File file(entry.path(Entry::kIndex));
    std::optional<StoredIndex> stored = StoredIndex::from_bytes(file.read_text(0, file.size()));
    if (!stored || stored->shard != stamp) return std::nullopt;
    if (!stored->copy) return IndexedShard{std::move(*stored)};
    if (File(entry.path(Entry::kCopy)).stamp_at_opening() != stored->copy) return std::nullopt;
    return IndexedShard{std::move(*stored), entry.path(Entry::kCopy)};
  } catch (const DataError&) {
    return std::nullopt;
  }
}

void save(const StoredIndex& stored, const Entry& entry) {
  OutputFile file(entry.path(Entry::kIndexDraft));
  const std::string bytes = stored.to_bytes();
  file.append(std::as_bytes(std::span(bytes)));
  file.publish(entry.path(Entry::kIndex));
}

/// Appends the tar to `file`, and returns it with its index.
std::pair<std::shared_ptr<const ByteSource>, TarIndex> unpack(
    const ByteSource& packed, const std::shared_ptr<OutputFile>& file) {
  const std::int64_t start = file->size();
  const std::optional<std::string> fault =
      gunzip(packed, [&](std::span<const std::byte> piece) { file->append(piece); });
  auto tar = std::make_shared<const Slice>(file, start);
  TarIndex index;
  try {
    index = index_archive(*tar);
  } catch (const DataError& error) {
    throw DataError(concat(fault ? *fault + ". Once" : "once", " unpacked, ", error.cause()));
  }
  if (fault) throw DataError(*fault);
  return {std::move(tar), std::move(index)};
}

IndexedShard unpack_to_cache(const ByteSource& packed, const Entry& entry) {
  const auto file = std::make_shared<OutputFile>(entry.path(Entry::kCopyDraft));
  TarIndex index = unpack(packed, file).second;
  file->sync();  // The copy has no checksum to show a loss of power.
  const FileStamp copy = file->publish(entry.path(Entry::kCopy));
  return {{{}, copy, std::move(index)}, entry.path(Entry::kCopy)};
}

}  // namespace

ShardIndexer::ShardIndexer(const std::filesystem::path& cache_dir)
    : cache_folder_(resolve_cache_folder(cache_dir)) {}

std::optional<IndexedShard> ShardIndexer::try_index(const std::string& path,
                                                    const std::stop_token& stop) {
  const Entry entry(cache_folder_, path);
  if (std::optional<IndexedShard> shard = load(path, entry)) return shard;
  const ShardCacheClaim claim(entry);
  if (claim.is_held_by_another()) return std::nullopt;
  // The last holder may have finished in between.
  if (std::optional<IndexedShard> shard = load(path, entry)) return shard;
  return build(path, entry, stop);
}

IndexedShard ShardIndexer::index(const std::string& path, const std::stop_token& stop) {
  constexpr seconds kPatience(10);
  constexpr milliseconds kPause(20);
  const Entry entry(cache_folder_, path);
  std::uintmax_t unpacked = -1;
  for (auto last_sign = std::chrono::steady_clock::now();; std::this_thread::sleep_for(kPause)) {
    check_not_stopped(stop);
    if (std::optional<IndexedShard> shard = try_index(path, stop)) return std::move(*shard);
    std::error_code error;
    const std::uintmax_t size = std::filesystem::file_size(entry.path(Entry::kCopyDraft), error);
    const auto now = std::chrono::steady_clock::now();
    if (std::exchange(unpacked, size) != size) last_sign = now;
    if (now - last_sign > kPatience) return build(path, entry, stop);
  }
}

IndexedShard ShardIndexer::build(const std::string& path, const Entry& entry,
                                 const std::stop_token& stop) {
  const File file(path);
  wait_until_changes_show(file.stamp_at_opening());
  const StoppableBytes bytes(file, stop);
  IndexedShard shard;
  if (!is_gzip(bytes)) {
    shard.stored.index = index_archive(bytes);
    std::error_code error;  // The shard at this path may once have been gzipped.
    std::filesystem::remove(entry.path(Entry::kCopy), error);
  } else {
    try {
      shard = unpack_to_cache(bytes, entry);
    } catch (const WriteError& error) {
      note_failure(error);
      shard = unpack_to_temporary_file(bytes);
    }
  }
  shard.stored.shard = file.stamp_at_opening();
  if (file.stamp_now() != shard.stored.shard) throw DataError("it changed while it was indexed");
  try {
    if (!shard.temporary_copy) save(shard.stored, entry);
  } catch (const WriteError& error) {
    note_failure(error);
  }
  return shard;
}

IndexedShard ShardIndexer::unpack_to_temporary_file(const ByteSource& packed) try {
  const std::lock_guard lock(temporary_mutex_);
  if (!temporary_ || temporary_origin_.forked()) {
    temporary_ = OutputFile::temporary();
    temporary_origin_ = {};
  }
  auto [tar, index] = unpack(packed, temporary_);
  return {{{}, std::nullopt, std::move(index)}, "", std::move(tar)};
} catch (const WriteError& error) {
  throw DataError(concat("it is gzipped, and can be unpacked neither into the cache folder (",
                         write_failure().value_or(""), ") nor into a temporary file (",
                         error.what(), "). Pass another cache_dir, or unpack it yourself."));
}

void ShardIndexer::note_failure(const WriteError& error) {
  const std::lock_guard lock(failure_mutex_);
  write_failure_ = cache_folder_.empty() ? "there is none" : error.what();
}

std::optional<std::string> ShardIndexer::write_failure() const {
  const std::lock_guard lock(failure_mutex_);
  return write_failure_;
}

}  // namespace feedline
