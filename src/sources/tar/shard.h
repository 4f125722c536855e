#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "feedline/detail/mutex.h"
#include "feedline/sample.h"
#include "io/changes.h"
#include "sources/tar/indexer.h"

namespace feedline {

class RemoteStore;

/// An indexed shard. It holds no descriptor, so there may be any number. Safe from any thread.
class Shard {
 public:
  /// `indexer` must outlive it.
  Shard(std::string name, std::shared_ptr<const Input> origin, IndexedShard indexed,
        ShardIndexer& indexer);

  /// As the user wrote it, but for credentials.
  const std::string& name() const { return name_; }
  /// Whether each read of it is a request.
  bool is_remote() const { return origin_->local() == nullptr && !has_copy_; }
  const TarIndex& index() const { return index_; }
  TarIndex& index() { return index_; }

  /// Reads one sample's bytes, and opens the shard at most once. It throws DataError rather than
  /// give other bytes than were indexed, or than an earlier read gave.
  class Reader {
   public:
    explicit Reader(const Shard& shard) : shard_(&shard) {}

    /// `member` must be one of the index's own. Returns false if it would wait and may not.
    bool read(const TarMember& member, std::span<std::byte> into, const ReadContext& context);
    /// Likewise, but it leaves a large video or sound to be read piece by piece.
    bool locate(const TarMember& member, Value& value, const ReadContext& context);

   private:
    const Shard* shard_;
    std::shared_ptr<const ByteSource> copy_;
    std::unique_ptr<const File> file_;
  };

  const Input& origin() const { return *origin_; }

 private:
  /// Null if it must be made again, and the context may not wait.
  std::shared_ptr<const ByteSource> open_copy(const ReadContext& context) const;
  std::shared_ptr<const ByteSource> try_open_copy() const REQUIRES(mutex_);
  /// As FileWatch::check, for a plain file.
  std::optional<std::uint64_t> check(const File& file, const FileStamp& stamp, bool may_wait) const;

  std::string name_;
  std::shared_ptr<const Input> origin_;
  bool has_copy_;
  std::string copy_identity_;  // Names the version that it was unpacked from.
  ShardIndexer* indexer_;
  mutable Mutex mutex_;
  mutable ShardCopy copy_ GUARDED_BY(mutex_);  // Made again if the cache is cleared.
  TarIndex index_;
  std::uint64_t index_checksum_;  // From before any sample was left out.
  ContentLog log_;                // Of the members of a plain file.
};

using Shards = std::vector<std::unique_ptr<Shard>>;

/// Indexes on several threads. Throws ConfigError for the first shard that is bad, or StorageError.
Shards open_shards(std::span<const std::string> paths, const RemoteStore& store,
                   ShardIndexer& indexer);

}  // namespace feedline
