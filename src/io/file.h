#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "feedline/detail/source_access.h"
#include "io/byte_source.h"

namespace feedline {

/// What tells that a file was rewritten or replaced.
struct FileStamp {
  std::int64_t size = 0;
  std::int64_t modified_ns = 0;
  std::int64_t changed_ns = 0;  ///< Which, unlike the other time, no program can set back.

  bool operator==(const FileStamp&) const = default;
  /// Unlike ==, it ignores a chmod, a chown and a new hard link.
  bool is_modified_since(const FileStamp& earlier) const {
    return size != earlier.size || modified_ns != earlier.modified_ns;
  }
};

using detail::is_storage_failure;

/// Adds the way out for the errno of a storage failure to `cause`.
[[noreturn]] void throw_storage_error(const std::string& cause, int error);

/// How many files or connections one user of them may keep open: an eighth of the process's limit,
/// and few enough to leave select() the numbers below 1,024 that it needs.
std::size_t descriptors_to_spare();

/// What File does, for the owners of other descriptors.
FileStamp stamp_of(int descriptor);
bool read_exactly(int descriptor, std::int64_t offset, std::span<std::byte> into, bool may_wait);

/// A regular file, open for reading. It is read, never mapped, so one that shrinks meanwhile is an
/// error and not a SIGBUS. Failures are DataErrors that give the cause without the path, and
/// StorageErrors where the file is not at fault.
class File final : public ByteSource {
 public:
  explicit File(const std::string& path);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() override;

  /// As it was when the file was opened.
  std::int64_t size() const override { return opened_.size; }
  FileStamp stamp_at_opening() const { return opened_; }
  FileStamp stamp_now() const { return stamp_of(descriptor_); }
  int descriptor() const { return descriptor_; }

  /// Throws DataError if it has been written to since it was opened.
  void check_not_modified() const;

  bool try_read(std::int64_t offset, std::span<std::byte> into,
                const ReadContext& context) const override {
    return read_exactly(descriptor_, offset, into, context.may_wait());
  }

 private:
  int descriptor_;
  FileStamp opened_;
};

enum class FileSystemType : std::uint8_t { kLocal, kMemory, kNetwork };

/// Where an absolute path lies, or would lie once it is created.
FileSystemType file_system_of(std::filesystem::path path);

}  // namespace feedline
