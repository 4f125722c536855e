// Tells a file that was rewritten from one that only has new times, as after a chmod or a touch.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "io/file.h"

namespace feedline {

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
  /// that it had, and passes `is_same`. Returns its version. It may throw WouldBlock.
  std::uint64_t check(const File& file, const FileStamp& stamp,
                      const std::function<bool()>& is_same = {}) const;

 private:
  std::uint64_t content_;
  // Hashes of the latest stamps with which it passed and failed.
  mutable std::atomic<std::uint64_t> passed_;
  mutable std::atomic<std::uint64_t> failed_ = 0;
};

}  // namespace feedline
