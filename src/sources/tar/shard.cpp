#include "sources/tar/shard.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/media_file.h"
#include "core/text.h"
#include "io/fetch.h"
#include "io/open.h"
#include "io/waiting.h"

namespace feedline {
namespace {

/// A member of a gzipped shard's unpacked copy, which is never rewritten.
class UnpackedMember final : public detail::LargeFile {
 public:
  UnpackedMember(std::shared_ptr<const ByteSource> copy, TarMember member,
                 std::optional<std::string> identity)
      : copy_(std::move(copy)), member_(member), identity_(std::move(identity)) {}

  std::int64_t size() const override { return member_.size; }
  void read(std::int64_t offset, std::span<std::byte> into) const override {
    copy_->read(member_.place + offset, into);
  }
  std::optional<std::string> identity() const override { return identity_; }

 private:
  std::shared_ptr<const ByteSource> copy_;
  TarMember member_;
  std::optional<std::string> identity_;
};

std::string describe_version(const Input& input) {
  const FileStamp stamp = input.stamp();
  return concat(input.identity(), "\nunpacked ", stamp.size, ' ', stamp.modified_ns, ' ',
                stamp.changed_ns);
}

}  // namespace

Shard::Shard(std::string name, std::shared_ptr<const Input> origin, IndexedShard indexed,
             ShardIndexer& indexer)
    : name_(std::move(name)),
      origin_(std::move(origin)),
      has_copy_(indexed.copy.cached || indexed.copy.temporary),
      copy_identity_(has_copy_ ? describe_version(*origin_) : ""),
      indexer_(&indexer),
      copy_(std::move(indexed.copy)),
      index_(std::move(indexed.stored.index)),
      index_checksum_(index_.checksum()),
      log_(origin_->local() == nullptr || has_copy_ ? 0 : std::ssize(index_.members)) {}

bool Shard::Reader::read(const TarMember& member, std::span<std::byte> into,
                         const ReadContext& context) {
  const Shard& shard = *shard_;
  if (shard.is_remote()) return shard.origin_->try_read(member.place, into, context);
  if (shard.has_copy_) {
    if (!copy_) copy_ = shard.open_copy(context);
    return copy_ && copy_->try_read(member.place, into, context);
  }
  if (!file_) {
    file_ = std::make_unique<const File>(shard.origin_->local()->path());
    if (!shard.check(*file_, file_->stamp_at_opening(), context.may_wait())) return false;
  }
  if (!file_->try_read(member.place, into, context)) return false;
  // A write moves the file's times before its bytes, so a check afterwards misses none.
  const std::optional<std::uint64_t> version =
      shard.check(*file_, file_->stamp_now(), context.may_wait());
  if (version) shard.log_.check(&member - shard.index_.members.data(), *version, into);
  return version.has_value();
}

bool Shard::Reader::locate(const TarMember& member, Value& value, const ReadContext& context) {
  const Shard& shard = *shard_;
  if (shard.has_copy_) {
    if (!copy_) copy_ = shard.open_copy(context);
    if (!copy_) return false;
    std::optional<std::string> identity;
    if (shard.origin_->has_stamp()) identity = concat(shard.copy_identity_, ' ', member.place);
    value.set_large_file(std::make_shared<UnpackedMember>(copy_, member, std::move(identity)));
    return true;
  }
  if (!shard.is_remote()) {
    const File file(shard.origin_->local()->path());
    if (!shard.check(file, file.stamp_at_opening(), context.may_wait())) return false;
  }
  set_large_file(value, shard.origin_, member.place, member.size);
  return true;
}

std::optional<std::uint64_t> Shard::check(const File& file, const FileStamp& stamp,
                                          bool may_wait) const {
  return origin_->local()->watch().check(
      file, stamp, may_wait, [&] { return index_archive(file).checksum() == index_checksum_; });
}

std::shared_ptr<const ByteSource> Shard::open_copy(const ReadContext& context) const {
  // Ranks that find no way to take turns may each replace the copy once.
  constexpr int kTries = 8;
  const MutexLock lock(mutex_);
  for (int tries = 0; tries < kTries; ++tries) {
    if (std::shared_ptr<const ByteSource> copy = try_open_copy()) return copy;
    if (!context.may_wait()) return nullptr;
    origin_->check(context);  // It covers gzip's own checksum, at the end of the file.
    const IndexedShard again = indexer_->index_again(*origin_, context);
    origin_->check(context);
    if (again.stored.index.checksum() != index_checksum_) refuse_changed_content();
    copy_ = again.copy;
  }
  throw StorageError("its unpacked copy keeps being replaced. Pass a cache_dir of its own.");
}

/// Null if it is gone or changed. Copies are replaced, never rewritten, so one check is enough.
std::shared_ptr<const ByteSource> Shard::try_open_copy() const try {
  if (!copy_.cached) return copy_.temporary;
  const std::shared_ptr<const File> file = copy_.cached->open(ShardCacheEntry::kCopy);
  return file->stamp_at_opening().is_modified_since(copy_.stamp) ? nullptr : file;
} catch (const StorageError&) {
  throw;
} catch (const DataError&) {
  return nullptr;
}

Shards open_shards(std::span<const std::string> paths, const RemoteStore& store,
                   ShardIndexer& indexer) {
  // More than there are cores, since indexing mostly waits for the disk or the network.
  const std::size_t threads = std::any_of(paths.begin(), paths.end(), is_address) ? 32 : 16;
  Shards shards(paths.size());
  std::vector<std::string> faults(paths.size());
  std::atomic<std::int64_t> done = 0;
  ProgressLine progress("indexing shards", paths.size());

  // Ranks share the work: each first skips the shards that another is at, and then waits for them.
  for (const bool waits : {false, true}) {
    const auto open = [&](std::size_t at, const ReadContext& context) {
      if (shards[at] || !faults[at].empty()) return;
      const std::string name = shown_path(paths[at]);
      try {
        const auto origin = open_input(paths[at], InputUse::kScan, store, context);
        const ReportProgress report = progress.reporter(at);
        std::optional<IndexedShard> indexed = waits ? indexer.index(*origin, context, report)
                                                    : indexer.try_index(*origin, context, report);
        if (!indexed) return;
        shards[at] = std::make_unique<Shard>(name, origin, std::move(*indexed), indexer);
      } catch (const StorageError& error) {
        throw StorageError(name, -1, error.cause());
      } catch (const DataError& error) {
        faults[at] = error.cause();
      }
      ++done;
      progress.finish(at);
    };
    run_in_parallel(paths.size(), std::min(threads, paths.size() - done), open);
  }

  const auto bad = std::find(shards.begin(), shards.end(), nullptr);
  if (bad == shards.end()) return shards;
  const std::int64_t more = std::count(bad + 1, shards.end(), nullptr);
  const std::size_t first = bad - shards.begin();
  throw ConfigError(concat("the shard ", shown_path(paths[first]),
                           more > 0 ? concat(" (and ", more, " more) ") : " ",
                           "cannot be read: ", faults[first]));
}

}  // namespace feedline
