#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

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

  /// The tar as it was indexed: reading throws DataError rather than give other bytes.
  std::shared_ptr<const ByteSource> open() const;

 private:
  struct Copy {
    std::string path;
    FileStamp stamp;
    std::shared_ptr<const ByteSource> temporary;
  };

  static Copy copy_of(const IndexedShard& indexed);
  std::shared_ptr<const ByteSource> open_copy() const;

  std::string name_;
  ShardOrigin origin_;
  FileStamp stamp_;
  bool has_copy_;
  ShardIndexer* indexer_;
  mutable std::mutex mutex_;
  mutable Copy copy_;  // Made again if the cache is cleared.
  TarIndex index_;
};

using Shards = std::vector<std::unique_ptr<Shard>>;

/// Indexes on several threads. Throws ConfigError for the first shard that is bad, or StorageError.
Shards open_shards(std::span<const std::string> paths, const RemoteStore& store,
                   ShardIndexer& indexer);

}  // namespace feedline
