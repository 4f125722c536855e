#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

#include "feedline/error.h"
#include "io/cache_folder.h"
#include "io/file.h"

namespace feedline {

/// A folder cannot be written to, or its disk is nearly full. The message is the cause alone.
class WriteError : public Error {
 public:
  using Error::Error;
};

/// Whether `bytes` more leave room on a file's disk, which the trainer needs for its checkpoints.
bool has_disk_room(int descriptor, std::uint64_t bytes);

/// Writing past this size would kill the process.
std::uint64_t process_file_limit();

/// A new file, which one thread appends to and any may read. It vanishes unless it is published.
class OutputFile final : public ByteSource {
 public:
  /// Takes the place of whatever an earlier, killed writer left at `path`. Throws WriteError, as
  /// append() and publish() do.
  explicit OutputFile(std::filesystem::path path, const CacheAccess& access = {});
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile() override;

  /// One in the folder for temporary files, which has no name, and so outlives no process.
  static std::shared_ptr<OutputFile> temporary();

  void append(std::span<const std::byte> bytes);
  /// Waits until the bytes would survive a loss of power.
  void sync() const;
  /// Renames it, so that it appears whole or not at all.
  FileStamp publish(const std::filesystem::path& path);

  std::int64_t size() const override { return size_; }
  bool try_read(std::int64_t offset, std::span<std::byte> into,
                const ReadContext& context) const override {
    return read_exactly(descriptor_, offset, into, context.may_wait());
  }

 private:
  void remove_name();

  std::filesystem::path path_;  // Empty once it is no longer ours to remove.
  int descriptor_;
  std::atomic<std::int64_t> size_ = 0;
};

}  // namespace feedline
