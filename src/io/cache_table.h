#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/index_store.h"
#include "feedline/detail/mutex.h"
#include "io/cache_folder.h"

namespace feedline {

/// A hash table in one file, which any number of threads and processes share. Whatever has been
/// done to the file, or goes wrong with it, the only result is a miss. Nothing waits for long.
class CacheTable {
 public:
  /// A full file takes no more entries until it is this old, and then starts afresh. So a data set
  /// that is too large keeps the share that fits, and one that is no longer used makes way.
  static constexpr std::chrono::hours kKeptWhenFull{24};

  /// Touches nothing until it is used, and creates nothing until an insert.
  CacheTable(std::filesystem::path path, std::uint64_t limit,
             std::chrono::seconds kept_when_full = kKeptWhenFull, CacheAccess access = {});
  CacheTable(const CacheTable&) = delete;
  CacheTable& operator=(const CacheTable&) = delete;
  ~CacheTable();

  bool find(ContentKey key, std::span<std::uint8_t> bytes);
  /// Whether the entry is there afterwards.
  bool insert(ContentKey key, std::span<const std::uint8_t> bytes) {
    return store(key, bytes, false);
  }
  /// As insert, but it overwrites an entry of the same key and length.
  bool assign(ContentKey key, std::span<const std::uint8_t> bytes) {
    return store(key, bytes, true);
  }
  /// These keep an entry's length with it, for a reader that cannot know that.
  std::optional<std::vector<std::uint8_t>> find_sized(ContentKey key);
  bool insert_sized(ContentKey key, std::span<const std::uint8_t> bytes);
  /// Removes the entry of this key and length. Its bytes take room until the file starts afresh.
  void erase(ContentKey key, std::size_t length);
  std::int64_t entries();

 private:
  struct Header;
  struct Slot;
  /// The offsets of an entry's slot and record.
  struct Place {
    std::uint64_t slot;
    std::uint64_t record;
  };

  bool open_file(int flags) REQUIRES(mutex_);
  bool open_to_read() REQUIRES(mutex_);
  bool open_to_write() REQUIRES(mutex_);

  std::optional<Header> read_header();
  bool is_readable();
  /// Returns the first of the key's records whose offset passes `test`.
  template <typename Test>
  std::optional<Place> search(ContentKey key, const Test& test);
  /// Reads the record into `bytes`.
  std::optional<Place> locate(ContentKey key, std::span<std::uint8_t> bytes);
  bool store(ContentKey key, std::span<const std::uint8_t> bytes, bool overwrites);
  bool insert_locked(ContentKey key, std::span<const std::uint8_t> bytes);
  std::optional<Header> start_afresh();
  bool grow_table(Header& header);
  bool append(Header& header, std::span<const std::byte> bytes);
  bool write_header(Header header);

  std::filesystem::path path_;
  std::uint64_t limit_;
  std::chrono::seconds kept_when_full_;
  CacheAccess access_;
  Mutex mutex_;
  std::atomic<int> descriptor_ = -1;  // Set once, under mutex_.
  bool writable_ GUARDED_BY(mutex_) = false;
};

/// A cache that is spread over the tables `name/0`, `name/1` and so on, so that ranks seldom wait
/// for one another.
struct TableSet {
  /// None if there is no cache folder.
  std::vector<std::filesystem::path> paths(const CacheFolder& folder) const;
  /// `limit` is for all of them together.
  std::deque<CacheTable> open(const CacheFolder& folder, std::uint64_t limit) const;

  std::string_view name;
  int count;
};

inline constexpr TableSet kSeekIndexTables = {CacheFolder::kSeekIndex, 8};
inline constexpr TableSet kRemoteTables = {CacheFolder::kRemote, 32};  // Enough for a terabyte.
inline constexpr TableSet kImageSizeTables = {CacheFolder::kImageSizes, 4};

}  // namespace feedline
