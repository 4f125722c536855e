#include "sources/arrays/data_file.h"

#include <sys/uio.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <utility>

#include "core/text.h"
#include "feedline/error.h"

namespace feedline {
namespace {

std::atomic<std::size_t>& files_kept() {
  static std::atomic<std::size_t> count = 0;
  return count;
}

/// The kernel copies, so that a page past the end of a file that shrank is an error and no SIGBUS.
void read_mapping(const std::byte* from, std::span<std::byte> into) {
  while (!into.empty()) {
    const iovec target = {into.data(), into.size()};
    const iovec source = {const_cast<std::byte*>(from), into.size()};
    const ssize_t got = process_vm_readv(getpid(), &target, 1, &source, 1, 0);
    if (got < 0 && errno != EFAULT) {  // Some sandboxes forbid the call.
      std::memcpy(into.data(), from, into.size());
      return;
    }
    if (got <= 0) throw StorageError("its mapping cannot be read. Check the disk or the mount.");
    from += got;
    into = into.subspan(got);
  }
}

}  // namespace

DataFile::DataFile(const std::filesystem::path& path, std::unique_ptr<const File> file,
                   const std::byte* mapped)
    : path_(std::filesystem::absolute(path)), mapped_(mapped), watch_(*file) {
  if (files_kept()++ < descriptors_to_spare()) {
    kept_ = std::move(file);
  } else {
    --files_kept();
  }
}

DataFile::~DataFile() {
  if (kept_) --files_kept();
}

template <typename Use>
auto DataFile::with_file(Use use) const try {
  return kept_ ? use(*kept_) : use(File(path_));
} catch (const StorageError& error) {
  throw StorageError(concat(path_, ": ", error.cause()));
} catch (const DataError& error) {
  throw DataError(concat(path_, ": ", error.cause()));
}

void DataFile::read(std::int64_t offset, std::span<std::byte> into) const {
  with_file([&](const File& file) {
    try {
      mapped_ != nullptr ? read_mapping(mapped_ + offset, into) : file.read(offset, into);
    } catch (const DataError&) {
      watch_.check(file, file.stamp_now());  // A change is the likelier cause.
      throw;
    }
  });
}

std::uint64_t DataFile::check() const {
  return with_file([&](const File& file) { return watch_.check(file, file.stamp_now()); });
}

}  // namespace feedline
