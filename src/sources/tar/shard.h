#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/content_log.h"
#include "sources/tar/indexer.h"

namespace feedline {

/// An indexed shard. It holds no descriptor, so there may be any number. Safe from any thread.
class Shard {
 public:
  /// `indexer` must outlive it.
  Shard(std::string name, ShardOrigin origin, IndexedShard indexed, ShardIndexer& indexer);

  /// As the user wrote it, but for credentials.
  const std::string& name() const { return name_; }
  /// Whether each read of it is a request.
  bool is_remote() const { return origin_.is_remote() && !has_copy_; }
  const TarIndex& index() const { return index_; }
  TarIndex& index() { return index_; }

  /// Reads one sample's bytes, and opens the shard at most once. It throws DataError rather than
  /// give other bytes than were indexed, or than an earlier read gave.
  class Reader {
   public:
    explicit Reader(const Shard& shard) : shard_(&shard) {}

    /// `member` must be one of the index's own.
    void read(const TarMember& member, std::span<std::byte> into);

   private:
    const Shard* shard_;
    std::shared_ptr<const ByteSource> copy_;
    std::unique_ptr<const File> file_;
  };

  /// Of a shard that is_remote().
  const RemoteObject& remote() const { return *origin_.remote(); }

 private:
  struct Copy {
    std::optional<ShardCacheEntry> entry;
    FileStamp stamp;
    std::shared_ptr<const ByteSource> temporary;
  };

  static Copy copy_of(const IndexedShard& indexed);
  std::shared_ptr<const ByteSource> open_copy() const;
  std::shared_ptr<const ByteSource> try_open_copy() const;
  /// For a plain file. Returns its version.
  std::uint64_t check(const File& file, const FileStamp& stamp) const;

  std::string name_;
  ShardOrigin origin_;
  bool has_copy_;
  ShardIndexer* indexer_;
  mutable std::mutex mutex_;
  mutable Copy copy_;  // Made again if the cache is cleared.
  TarIndex index_;
  std::uint64_t index_checksum_;  // From before any sample was left out.
  ContentLog log_;                // Of the members of a plain file.
};

using Shards = std::vector<std::unique_ptr<Shard>>;

/// Indexes on several threads. Throws ConfigError for the first shard that is bad, or StorageError.
Shards open_shards(std::span<const std::string> paths, const RemoteStore& store,
                   ShardIndexer& indexer);

}  // namespace feedline
