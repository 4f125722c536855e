#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "io/file.h"

namespace feedline {

/// A file that samples are read from again and again, by any thread. It stays open if the process
/// has descriptors to spare, and is opened for each read if not.
class DataFile {
 public:
  /// `file` is the one at `path`.
  DataFile(const std::filesystem::path& path, std::unique_ptr<const File> file);
  DataFile(const DataFile&) = delete;
  DataFile& operator=(const DataFile&) = delete;
  ~DataFile();

  /// Throws a DataError that names the file.
  void read(std::int64_t offset, std::span<std::byte> into) const;

 private:
  std::string path_;  // Absolute, to survive a change of directory.
  FileStamp stamp_;
  std::uint64_t inode_;
  std::unique_ptr<const File> kept_;
};

}  // namespace feedline
