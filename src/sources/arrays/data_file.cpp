#include "sources/arrays/data_file.h"

#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/text.h"
#include "feedline/error.h"

namespace feedline {
namespace {

std::atomic<rlim_t>& files_kept() {
  static std::atomic<rlim_t> count = 0;
  return count;
}

/// An eighth of the limit, and few enough to leave select() the numbers below 1,024 that it needs.
rlim_t descriptors_to_spare() {
  rlimit limit = {};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return 0;
  return std::min<rlim_t>(limit.rlim_cur / 8, 512);
}

}  // namespace

DataFile::DataFile(const std::filesystem::path& path, std::unique_ptr<const File> file)
    : path_(std::filesystem::absolute(path)) {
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
    File(path_).read(offset, into);
  } catch (const DataError& error) {
    throw DataError(concat(path_, ": ", error.cause()));
  }
}

}  // namespace feedline
