#include "sources/tar/shard.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <utility>

#include "core/text.h"

namespace feedline {
namespace {

[[noreturn]] void refuse_change() {
  throw DataError(
      "the shard has been changed, replaced or touched since it was indexed. Make the source "
      "again, which indexes it anew.");
}

class UnchangedFile final : public ByteSource {
 public:
  UnchangedFile(const std::string& path, FileStamp stamp) : file_(path) {
    if (file_.stamp_at_opening() != stamp) refuse_change();
  }

  std::int64_t size() const override { return file_.size(); }

  /// A write moves the file's times before its bytes, so a check afterwards misses none.
  void read(std::int64_t offset, std::span<std::byte> into) const override {
    file_.read(offset, into);
    if (file_.stamp_now() != file_.stamp_at_opening()) refuse_change();
  }

 private:
  File file_;
};

}  // namespace

Shard::Shard(std::string name, IndexedShard indexed, ShardIndexer& indexer)
    : name_(std::move(name)),
      path_(std::filesystem::absolute(name_)),
      stamp_(indexed.stored.shard),
      is_gzipped_(indexed.stored.copy || indexed.temporary_copy),
      indexer_(&indexer),
      copy_(copy_of(indexed)),
      index_(std::move(indexed.stored.index)) {}

Shard::Copy Shard::copy_of(const IndexedShard& indexed) {
  return {indexed.copy_path, indexed.stored.copy.value_or(FileStamp()), indexed.temporary_copy};
}

std::shared_ptr<const ByteSource> Shard::open() const {
  if (!is_gzipped_) return std::make_shared<UnchangedFile>(path_, stamp_);
  // Ranks that find no way to take turns may each replace the copy once.
  constexpr int kTries = 8;
  const std::lock_guard lock(mutex_);
  for (int tries = 0; tries < kTries; ++tries) {
    if (std::shared_ptr<const ByteSource> copy = open_copy()) return copy;
    const IndexedShard again = indexer_->index(path_, {});
    if (again.stored.shard != stamp_) refuse_change();
    copy_ = copy_of(again);
  }
  throw DataError(concat("its unpacked copy, ", copy_.path, ", keeps changing"));
}

/// Null if it is gone or changed. Copies are replaced, never rewritten, so one check is enough.
std::shared_ptr<const ByteSource> Shard::open_copy() const try {
  if (copy_.temporary) return copy_.temporary;
  auto file = std::make_shared<const File>(copy_.path);
  return file->stamp_at_opening() == copy_.stamp ? file : nullptr;
} catch (const DataError&) {
  return nullptr;
}

Shards open_shards(std::span<const std::string> paths, ShardIndexer& indexer,
                   const std::function<void(std::int64_t)>& on_progress) {
  // More than there are cores, since indexing mostly waits for the disk.
  constexpr std::size_t kThreads = 16;
  Shards shards(paths.size());
  std::vector<std::string> faults(paths.size());
  std::atomic<std::int64_t> done = 0;
  std::stop_source stop;

  // Ranks share the work: each first skips the shards that another is at, and then waits for them.
  for (const bool waits : {false, true}) {
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
      for (std::size_t at = next++; at < paths.size() && !stop.stop_requested(); at = next++) {
        if (shards[at] || !faults[at].empty()) continue;
        try {
          std::optional<IndexedShard> indexed =
              waits ? indexer.index(paths[at], stop.get_token())
                    : indexer.try_index(paths[at], stop.get_token());
          if (!indexed) continue;
          shards[at] = std::make_unique<Shard>(paths[at], std::move(*indexed), indexer);
        } catch (const DataError& error) {
          faults[at] = error.cause();
        }
        ++done;
      }
    };
    std::vector<std::future<void>> workers;
    try {
      for (std::size_t count = std::min(kThreads, paths.size() - done); count > 0; --count) {
        workers.push_back(std::async(std::launch::async, work));
      }
      for (std::future<void>& worker : workers) {
        while (worker.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
          on_progress(done);
        }
        worker.get();
      }
    } catch (...) {
      stop.request_stop();
      throw;
    }
  }
  on_progress(done);

  const auto bad = std::find(shards.begin(), shards.end(), nullptr);
  if (bad == shards.end()) return shards;
  const std::int64_t more = std::count(bad + 1, shards.end(), nullptr);
  const std::size_t first = bad - shards.begin();
  throw ConfigError(concat("the shard ", paths[first],
                           more > 0 ? concat(" (and ", more, " more) ") : " ",
                           "cannot be read: ", faults[first]));
}

}  // namespace feedline
