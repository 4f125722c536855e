#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "core/process.h"
#include "feedline/detail/mutex.h"
#include "io/input.h"
#include "io/output_file.h"
#include "io/progress.h"
#include "io/shard_cache.h"
#include "sources/tar/stored_index.h"

namespace feedline {

/// Where the unpacked copy of a shard that needs one lies: in the cache, or in a temporary file.
struct ShardCopy {
  std::optional<ShardCacheEntry> cached = {};
  FileStamp stamp = {};  ///< Of the cached one.
  std::shared_ptr<const ByteSource> temporary = {};
};

struct IndexedShard {
  StoredIndex stored;
  ShardCopy copy = {};
};

/// Gets shards' indexes from a cache folder, or builds and leaves them there. Any number of threads
/// and processes may do so at once. A cache that is damaged or cannot be written costs only time.
class ShardIndexer {
 public:
  /// `cache_dir` is as the user gave it. Throws ConfigError for a wrong variable.
  explicit ShardIndexer(const std::filesystem::path& cache_dir);

  /// Nothing if another process is building it. Throws DataError with the cause alone, also when
  /// it is cancelled.
  std::optional<IndexedShard> try_index(const Input& origin, const ReadContext& context,
                                        const ReportProgress& report) {
    return try_index(origin, entry_to_build(origin), context, report);
  }
  /// Waits for that process, unless it seems to be stuck.
  IndexedShard index(const Input& origin, const ReadContext& context,
                     const ReportProgress& report) {
    return index(origin, entry_to_build(origin), context, report);
  }
  /// As index(), for a running source whose copy is gone. If the copy of another file of that path
  /// has taken its place, both are kept, or their sources would replace each other's for ever.
  IndexedShard index_again(const Input& origin, const ReadContext& context);

  /// For when all of a source's shards are indexed. Removes idle copies that the new ones have put
  /// over the limit, and warns of any problem with the cache.
  void tidy_up() const;

 private:
  /// A shard's entry is named after its path. One that must not replace that of another file of
  /// that path is named after its stamp too.
  ShardCacheEntry entry_by_path(const Input& origin) const;
  ShardCacheEntry entry_by_stamp(const Input& origin) const;
  ShardCacheEntry entry_to_build(const Input& origin) const;
  std::optional<IndexedShard> try_index(const Input& origin, const ShardCacheEntry& entry,
                                        const ReadContext& context, const ReportProgress& report);
  IndexedShard index(const Input& origin, const ShardCacheEntry& entry, const ReadContext& context,
                     const ReportProgress& report);
  IndexedShard build(const Input& origin, const ShardCacheEntry& entry, const ReadContext& context,
                     const ReportProgress& report);
  IndexedShard unpack_to_temporary_file(const ByteSource& packed);
  void note_failure(const WriteError& error);
  /// Why the cache could not be written, if that has happened.
  std::optional<std::string> write_failure() const;

  CacheFolder cache_folder_;
  bool is_cache_on_network_;
  std::uint64_t unpacked_limit_;
  std::atomic<bool> has_unpacked_ = false;
  mutable Mutex failure_mutex_;
  std::optional<std::string> write_failure_ GUARDED_BY(failure_mutex_);

  // All copies share one file, since descriptors may be few. A forked child starts its own.
  Mutex temporary_mutex_;
  std::shared_ptr<OutputFile> temporary_ GUARDED_BY(temporary_mutex_);
  ForkDetector temporary_origin_ GUARDED_BY(temporary_mutex_);
};

}  // namespace feedline
