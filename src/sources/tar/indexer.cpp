#include "sources/tar/indexer.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <chrono>
#include <future>
#include <utility>

#include "core/text.h"
#include "core/threads.h"
#include "io/file.h"
#include "io/remote/object.h"
#include "io/waiting.h"
#include "sources/tar/archive.h"

namespace feedline {
namespace {

using Entry = ShardCacheEntry;

class StoppableBytes final : public ByteSource {
 public:
  StoppableBytes(const Input& input, const ReadContext& context, ReportProgress report)
      : bytes_(input.scan(context)), context_(context), report_(std::move(report)) {}

  std::int64_t size() const override { return bytes_->size(); }
  bool try_read(std::int64_t offset, std::span<std::byte> into,
                const ReadContext& /*context*/) const override {
    context_.check_cancelled();
    bytes_->read(offset, into);
    if (report_) report_(offset + std::ssize(into), size());
    return true;
  }

 private:
  std::shared_ptr<const ByteSource> bytes_;
  ReadContext context_;
  ReportProgress report_;
};

/// From `start` to what was the end when it was made.
class Slice final : public ByteSource {
 public:
  Slice(std::shared_ptr<const ByteSource> whole, std::int64_t start)
      : whole_(std::move(whole)), start_(start), size_(whole_->size() - start) {}

  std::int64_t size() const override { return size_; }
  bool try_read(std::int64_t offset, std::span<std::byte> into,
                const ReadContext& context) const override {
    return whole_->try_read(start_ + offset, into, context);
  }

 private:
  std::shared_ptr<const ByteSource> whole_;
  std::int64_t start_;
  std::int64_t size_;
};

/// Touches an entry's lock while it lives, so that those who wait can tell a slow server from a
/// process that is stuck.
class Heartbeat {
 public:
  explicit Heartbeat(const Entry& entry) {
    const auto beat = [path = entry.path(Entry::kLock), ended = end_.get_future().share()] {
      while (ended.wait_for(std::chrono::seconds(1)) == std::future_status::timeout) {
        utimensat(AT_FDCWD, path.c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
      }
    };
    try {
      thread_ = start_thread("feedline-beat", beat);
    } catch (const DeviceError&) {
      return;  // Without it, others may only repeat the work.
    }
  }
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;
  ~Heartbeat() { end_.set_value(); }

 private:
  std::promise<void> end_;
  std::jthread thread_;
};

/// Whatever keeps a file of the cache from being read costs only time.
std::optional<StoredIndex> read_index(const Entry& entry) try {
  const std::shared_ptr<const File> file = entry.open(Entry::kIndex);
  return StoredIndex::from_bytes(file->read_text(0, file->size()));
} catch (const DataError&) {
  return std::nullopt;
}

bool has_copy(const Entry& entry, const FileStamp& stamp) try {
  return !entry.open(Entry::kCopy)->stamp_at_opening().is_modified_since(stamp);
} catch (const DataError&) {
  return false;
}

std::optional<IndexedShard> load(const Input& origin, const Entry& entry) {
  std::optional<StoredIndex> stored = read_index(entry);
  if (!stored || stored->shard != origin.stamp()) return std::nullopt;
  if (stored->version == 1 && stored->has_room_for_more()) return std::nullopt;
  if (!stored->copy && !origin.allows_random_reads()) return std::nullopt;
  if (!stored->copy) return IndexedShard{std::move(*stored)};
  if (!has_copy(entry, *stored->copy)) return std::nullopt;
  entry.note_use();
  const ShardCopy copy = {entry, *stored->copy};
  return IndexedShard{std::move(*stored), copy};
}

void save(const StoredIndex& stored, const Entry& entry) {
  OutputFile file(entry.path(Entry::kIndexDraft), entry.access());
  const std::string bytes = stored.to_bytes();
  file.append(std::as_bytes(std::span(bytes)));
  file.publish(entry.path(Entry::kIndex));
}

/// Appends the tar to `file`, and returns it with its index.
std::pair<std::shared_ptr<const ByteSource>, TarIndex> unpack(
    const ByteSource& packed, const std::shared_ptr<OutputFile>& file) {
  constexpr std::int64_t kPieceBytes = 256 << 10;
  const std::int64_t start = file->size();
  if (!is_gzip(packed)) {
    for (std::int64_t offset = 0; offset < packed.size(); offset += kPieceBytes) {
      const std::string piece = packed.read_text(offset, kPieceBytes);
      file->append(std::as_bytes(std::span(piece)));
    }
    auto tar = std::make_shared<const Slice>(file, start);
    return {tar, index_archive(*tar)};
  }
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
  const auto file = std::make_shared<OutputFile>(entry.path(Entry::kCopyDraft), entry.access());
  TarIndex index = unpack(packed, file).second;
  file->sync();  // The copy has no checksum to show a loss of power.
  const FileStamp copy = file->publish(entry.path(Entry::kCopy));
  return {{{}, copy, std::move(index)}, {entry, copy}};
}

}  // namespace

ShardIndexer::ShardIndexer(const std::filesystem::path& cache_dir)
    : cache_folder_(cache_dir),
      is_cache_on_network_(file_system_of(cache_folder_.path()) == FileSystemType::kNetwork),
      unpacked_limit_(unpacked_limit()) {}

Entry ShardIndexer::entry_by_path(const Input& origin) const {
  return {cache_folder_, origin.identity()};
}

Entry ShardIndexer::entry_by_stamp(const Input& origin) const {
  const FileStamp stamp = origin.stamp();
  return {cache_folder_, concat(origin.identity(), '\0', stamp.size, ' ', stamp.modified_ns, ' ',
                                stamp.changed_ns)};
}

Entry ShardIndexer::entry_to_build(const Input& origin) const {
  // Other machines that share the cache may have a file of their own at this path.
  const bool may_clash = is_cache_on_network_ && origin.local() != nullptr &&
                         file_system_of(origin.local()->path()) != FileSystemType::kNetwork;
  return may_clash ? entry_by_stamp(origin) : entry_by_path(origin);
}

IndexedShard ShardIndexer::index_again(const Input& origin, const ReadContext& context) {
  const std::optional<StoredIndex> other = read_index(entry_by_path(origin));
  const bool is_taken = other && other->shard != origin.stamp();
  return index(origin, is_taken ? entry_by_stamp(origin) : entry_to_build(origin), context, {});
}

std::optional<IndexedShard> ShardIndexer::try_index(const Input& origin, const Entry& entry,
                                                    const ReadContext& context,
                                                    const ReportProgress& report) {
  if (!origin.has_stamp()) return build(origin, entry, context, report);
  if (std::optional<IndexedShard> shard = load(origin, entry_by_path(origin))) return shard;
  if (std::optional<IndexedShard> shard = load(origin, entry_by_stamp(origin))) return shard;
  const auto* remote = dynamic_cast<const RemoteObject*>(&origin);
  if (remote != nullptr && !remote->former_identity().empty()) {
    const Entry former(cache_folder_, remote->former_identity());
    if (std::optional<IndexedShard> shard = load(origin, former)) return shard;
  }
  const ShardCacheClaim claim(entry);
  if (claim.is_held_by_another()) return std::nullopt;
  // The last holder may have finished in between.
  if (std::optional<IndexedShard> shard = load(origin, entry)) return shard;
  std::optional<Heartbeat> heartbeat;
  if (remote != nullptr) heartbeat.emplace(entry);  // Its reads have a time-out of their own.
  return build(origin, entry, context, report);
}

IndexedShard ShardIndexer::index(const Input& origin, const Entry& entry,
                                 const ReadContext& context, const ReportProgress& report) {
  constexpr std::chrono::seconds kLongestSilence(10);
  constexpr std::chrono::milliseconds kPause(20);
  std::pair<std::uintmax_t, std::filesystem::file_time_type> seen;
  for (Clock::time_point last_progress = Clock::now();; pause_for(kPause, context)) {
    if (std::optional<IndexedShard> shard = try_index(origin, entry, context, report))
      return std::move(*shard);
    std::error_code error;
    const std::pair signs = {std::filesystem::file_size(entry.path(Entry::kCopyDraft), error),
                             std::filesystem::last_write_time(entry.path(Entry::kLock), error)};
    if (std::exchange(seen, signs) != signs) last_progress = Clock::now();
    if (Clock::now() - last_progress > kLongestSilence)
      return build(origin, entry, context, report);
  }
}

IndexedShard ShardIndexer::build(const Input& origin, const Entry& entry,
                                 const ReadContext& context, const ReportProgress& report) {
  const FileStamp stamp = origin.stamp();
  const StoppableBytes bytes(origin, context, report);
  IndexedShard shard;
  if (origin.allows_random_reads() && !is_gzip(bytes)) {
    shard.stored.index = index_archive(bytes);
    std::error_code error;  // The shard at this path may once have been gzipped.
    std::filesystem::remove(entry.path(Entry::kCopy), error);
  } else if (!origin.has_stamp()) {
    shard = unpack_to_temporary_file(bytes);  // No later run could tell whether it is stale.
  } else {
    try {
      shard = unpack_to_cache(bytes, entry);
      has_unpacked_ = true;
    } catch (const WriteError& error) {
      note_failure(error);
      shard = unpack_to_temporary_file(bytes);
    }
  }
  shard.stored.shard = stamp;
  // Where version 1 will do, releases that know no other can share the index.
  shard.stored.version = shard.stored.has_room_for_more() ? 2 : 1;
  origin.check(context);
  try {
    if (!shard.copy.temporary) save(shard.stored, entry);
  } catch (const WriteError& error) {
    note_failure(error);
  }
  return shard;
}

IndexedShard ShardIndexer::unpack_to_temporary_file(const ByteSource& packed) try {
  const MutexLock lock(temporary_mutex_);
  if (!temporary_ || temporary_origin_.forked()) {
    temporary_ = OutputFile::temporary();
    temporary_origin_ = {};
  }
  auto [tar, index] = unpack(packed, temporary_);
  return {{{}, std::nullopt, std::move(index)}, {.temporary = std::move(tar)}};
} catch (const WriteError& error) {
  throw StorageError(concat(
      "it is gzipped, or its server gives no ranges, and it can be unpacked neither into the cache "
      "folder (",
      write_failure().value_or("its server names no version"), ") nor into a temporary file (",
      error.what(), "). Pass another cache_dir, or unpack it yourself."));
}

void ShardIndexer::tidy_up() const {
  if (const std::optional<std::string> failure = write_failure()) {
    warn(concat("the cache folder ", cache_folder_.path().string(),
                " cannot be written: ", *failure,
                ". The shards will be indexed again on the next run, unless you pass another "
                "cache_dir."));
  }
  const std::uint64_t bytes =
      has_unpacked_ ? trim_unpacked_copies(cache_folder_, unpacked_limit_) : 0;
  if (bytes > unpacked_limit_) {
    warn(concat("unpacked shards take ", bytes_text(bytes), " in ", cache_folder_.path().string(),
                ", more than the limit of ", bytes_text(unpacked_limit_),
                ", and stay while they are in use. Plain tars need no copy. To allow more, set "
                "FEEDLINE_UNPACKED_LIMIT."));
  }
}

void ShardIndexer::note_failure(const WriteError& error) {
  const MutexLock lock(failure_mutex_);
  write_failure_ = cache_folder_.path().empty() ? "there is none" : error.what();
}

std::optional<std::string> ShardIndexer::write_failure() const {
  const MutexLock lock(failure_mutex_);
  return write_failure_;
}

}  // namespace feedline
