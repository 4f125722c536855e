#include "sources/arrays/data_file.h"

#include <atomic>
#include <utility>

#include "core/text.h"
#include "feedline/error.h"

namespace feedline {
namespace {

std::atomic<std::size_t>& files_kept() {
  static std::atomic<std::size_t> count = 0;
  return count;
}

}  // namespace

DataFile::DataFile(const std::filesystem::path& path, std::unique_ptr<const File> file)
    : path_(std::filesystem::absolute(path)),
      stamp_(file->stamp_at_opening()),
      inode_(file->inode()) {
  if (files_kept()++ < descriptors_to_spare()) {
    kept_ = std::move(file);
  } else {
    --files_kept();
  }
}

DataFile::~DataFile() {
  if (kept_) --files_kept();
}

void DataFile::read(std::int64_t offset, std::span<std::byte> into) const {
  try {
    if (kept_) return kept_->read(offset, into);
    const File file(path_);
    // Some file systems renumber their files, so a new number alone proves nothing.
    if (file.stamp_at_opening() != stamp_ && file.inode() != inode_) {
      throw DataError("another file has taken its place. Make the source again.");
    }
    file.read(offset, into);
  } catch (const StorageError& error) {
    throw StorageError(concat(path_, ": ", error.cause()));
  } catch (const DataError& error) {
    throw DataError(concat(path_, ": ", error.cause()));
  }
}

}  // namespace feedline
