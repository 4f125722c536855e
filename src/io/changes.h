// Tells whether a sample has the same bytes each time that it is read, and a file that was
// rewritten from one that only has new times, as after a chmod or a touch.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>

#include "io/file.h"

namespace feedline {
namespace detail {

/// The checksum of one sample's bytes as they were first read, and the version of the file or the
/// object that last gave them. Safe from any thread.
class ContentRecord {
 public:
  /// For bytes of no known version, which are hashed at each read.
  static constexpr std::uint64_t kNoVersion = 0;

  /// Throws DataError if `bytes` differ from the first. They are hashed only if `version` is new.
  void check(std::uint64_t version, std::span<const std::byte> bytes);

  /// For bytes that proved bad: the next ones count as the first, so a repair is no change. It does
  /// nothing after a failed check, so a change stays an error.
  void forget();

 private:
  std::atomic<std::uint64_t> state_;  // Zero until the first check.
};

}  // namespace detail

using detail::ContentRecord;

/// A ContentRecord for each of a source's samples. They take 8 bytes each, once they are used.
class ContentLog {
 public:
  ContentLog() = default;
  /// With more than `most` samples, only evenly spaced ones have a record.
  explicit ContentLog(std::int64_t samples,
                      std::int64_t most = std::numeric_limits<std::int64_t>::max());

  /// These two do nothing for a sample without a record.
  void check(std::int64_t sample, std::uint64_t version, std::span<const std::byte> bytes) const;
  void forget(std::int64_t sample) const;

  /// For a read that may outlive the source. Null if the sample has no record.
  std::shared_ptr<ContentRecord> share(std::int64_t sample) const {
    return {records_, find(sample)};
  }

 private:
  ContentRecord* find(std::int64_t sample) const;

  std::shared_ptr<ContentRecord> records_;
  std::int64_t spacing_ = 1;
};

/// Throws the DataError for data whose content has changed.
[[noreturn]] void refuse_changed_content();

/// For ContentRecord::check. File times advance in ticks, so a stamp of the current tick would not
/// show a second change, and has no version.
std::uint64_t file_version(const FileStamp& stamp);

/// Waits for the end of that tick.
void wait_until_changes_show(const FileStamp& stamp);

/// Covers the size and up to 1 MiB: all of a small file, and four blocks of a larger one.
std::uint64_t sample_content(const File& file);

/// Remembers a file that holds many samples. While its stamp stays, a check costs nothing; a new
/// stamp costs one look at the content. It holds no descriptor. Safe from any thread.
class FileWatch {
 public:
  explicit FileWatch(const File& file);

  /// Throws DataError unless `file`, whose stamp is `stamp`, has the size and the sampled content
  /// that it had, and passes `is_same`. Returns its version, or nothing if it would have
  /// to look at the content and may not wait.
  std::optional<std::uint64_t> check(const File& file, const FileStamp& stamp, bool may_wait,
                                     const std::function<bool()>& is_same = {}) const;

  /// What sample_content() gave at first.
  std::uint64_t content() const { return content_; }

 private:
  std::uint64_t content_;
  // Hashes of the latest stamps with which it passed and failed.
  mutable std::atomic<std::uint64_t> passed_;
  mutable std::atomic<std::uint64_t> failed_ = 0;
};

}  // namespace feedline
