#include "sources/tar/shard.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/text.h"
#include "io/remote/address.h"
#include "io/waiting.h"

namespace feedline {

Shard::Shard(std::string name, ShardOrigin origin, IndexedShard indexed, ShardIndexer& indexer)
    : name_(std::move(name)),
      origin_(std::move(origin)),
      stamp_(indexed.stored.shard),
      has_copy_(indexed.stored.copy || indexed.temporary_copy),
      indexer_(&indexer),
      copy_(copy_of(indexed)),
      index_(std::move(indexed.stored.index)) {}

Shard::Copy Shard::copy_of(const IndexedShard& indexed) {
  return {indexed.copy_path, indexed.stored.copy.value_or(FileStamp()), indexed.temporary_copy};
}

std::shared_ptr<const ByteSource> Shard::open() const {
  if (!has_copy_) return origin_.open(stamp_);
  // Ranks that find no way to take turns may each replace the copy once.
  constexpr int kTries = 8;
  const std::lock_guard lock(mutex_);
  for (int tries = 0; tries < kTries; ++tries) {
    if (std::shared_ptr<const ByteSource> copy = open_copy()) return copy;
    const IndexedShard again = indexer_->index(origin_);
    if (again.stored.shard != stamp_) refuse_changed_shard();
    copy_ = copy_of(again);
  }
  throw DataError(concat("its unpacked copy, ", copy_.path, ", keeps changing"));
}

/// Null if it is gone or changed. Copies are replaced, never rewritten, so one check is enough.
std::shared_ptr<const ByteSource> Shard::open_copy() const try {
  if (copy_.temporary) return copy_.temporary;
  auto file = std::make_shared<const File>(copy_.path);
  return file->stamp_at_opening() == copy_.stamp ? file : nullptr;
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

  // Ranks share the work: each first skips the shards that another is at, and then waits for them.
  for (const bool waits : {false, true}) {
    const auto open = [&](std::size_t at) {
      if (shards[at] || !faults[at].empty()) return;
      const std::string name = shown_path(paths[at]);
      try {
        const ShardOrigin origin(paths[at], store);
        std::optional<IndexedShard> indexed =
            waits ? indexer.index(origin) : indexer.try_index(origin);
        if (!indexed) return;
        shards[at] = std::make_unique<Shard>(name, origin, std::move(*indexed), indexer);
      } catch (const StorageError& error) {
        throw StorageError(name, -1, error.cause());
      } catch (const DataError& error) {
        faults[at] = error.cause();
      }
      ++done;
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
