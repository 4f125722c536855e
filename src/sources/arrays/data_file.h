#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "io/file_watch.h"

namespace feedline {

/// A file that samples are read from again and again, by any thread. It stays open if the process
/// has descriptors to spare, and is opened for each read if not.
class DataFile {
 public:
  /// `file` is the one at `path`. With `mapped`, offsets count from that address in a mapping of
  /// the file, and the bytes come from the mapping, which may have been edited.
  DataFile(const std::filesystem::path& path, std::unique_ptr<const File> file,
           const std::byte* mapped = nullptr);
  DataFile(const DataFile&) = delete;
  DataFile& operator=(const DataFile&) = delete;
  ~DataFile();

  /// These two throw a DataError that names the file.
  void read(std::int64_t offset, std::span<std::byte> into) const;
  /// Must follow any number of reads, before their bytes are used. Throws if the file's content has
  /// changed, and returns its version otherwise.
  std::uint64_t check() const;

 private:
  /// Calls `use` with the open file, and adds the path to its errors.
  template <typename Use>
  auto with_file(Use use) const;

  std::string path_;  // Absolute, to survive a change of directory.
  const std::byte* mapped_;
  FileWatch watch_;
  std::unique_ptr<const File> kept_;
};

}  // namespace feedline
