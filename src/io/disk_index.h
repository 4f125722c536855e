#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <filesystem>

#include "core/index_store.h"
#include "core/process.h"
#include "io/cache_table.h"

namespace feedline {

/// The seek indexes in a cache folder: `seek-index-v1/0` to `7`. Another version of the format
/// would have a folder of its own, so releases can share a cache.
class DiskIndex final : public IndexStore {
 public:
  /// Both throw ConfigError for a wrong variable. `cache_dir` is as the user gave it.
  explicit DiskIndex(const CacheFolder& folder) : tables_(kSeekIndexTables.open(folder, limit())) {}
  explicit DiskIndex(const std::filesystem::path& cache_dir) : DiskIndex(CacheFolder(cache_dir)) {}

  /// In bytes. ImageNet's training set needs about half of the default.
  static std::uint64_t limit() { return size_from_variable("FEEDLINE_INDEX_LIMIT", 8'000'000'000); }

  bool find(ContentKey key, std::span<std::uint8_t> bytes) override;
  void insert(ContentKey key, std::span<const std::uint8_t> bytes) override;
  std::optional<std::vector<std::uint8_t>> find_sized(ContentKey key) override;
  void insert_sized(ContentKey key, std::span<const std::uint8_t> bytes) override;

  std::int64_t entries();
  /// Closes the files, while no other thread uses them. The counts stay.
  void close() { tables_.clear(); }

  // Since construction.
  std::int64_t hits() const { return hits_; }
  std::int64_t built() const { return built_; }
  std::int64_t unsaved() const { return unsaved_; }

 private:
  CacheTable& table_of(ContentKey key) { return tables_[key.high % tables_.size()]; }

  std::deque<CacheTable> tables_;  // None if there is nowhere to keep them.
  std::atomic<std::int64_t> hits_ = 0;
  std::atomic<std::int64_t> built_ = 0;
  std::atomic<std::int64_t> unsaved_ = 0;
};

/// The default cache folder's indexes, for an object that forked children go on using. Each process
/// opens the files anew, since those that share a descriptor also share its lock.
class ForkableIndex final : public IndexStore {
 public:
  /// Throws ConfigError for a wrong variable.
  ForkableIndex() : opened_(new Opened(folder_)) {}
  ForkableIndex(const ForkableIndex&) = delete;
  ForkableIndex& operator=(const ForkableIndex&) = delete;
  ~ForkableIndex() override;

  bool find(ContentKey key, std::span<std::uint8_t> bytes) override {
    return own().find(key, bytes);
  }
  void insert(ContentKey key, std::span<const std::uint8_t> bytes) override {
    own().insert(key, bytes);
  }

 private:
  struct Opened {
    explicit Opened(const CacheFolder& folder) : index(folder) {}
    DiskIndex index;
    ForkDetector origin;
  };

  DiskIndex& own();

  CacheFolder folder_{std::filesystem::path()};
  std::atomic<Opened*> opened_;  // A child leaks its parent's, whose locks may be held.
};

}  // namespace feedline
