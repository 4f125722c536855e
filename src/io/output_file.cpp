#include "io/output_file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <random>
#include <utility>

#include "core/text.h"

namespace feedline {
namespace {

[[noreturn]] void fail(int error = errno) {
  throw WriteError(system_message(error));
}

int create(const std::filesystem::path& path, const CacheAccess& access) {
  // A new inode, so that two writers who believe they are alone never mix their bytes.
  unlink(path.c_str());
  const int descriptor =
      open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, CacheAccess::kPrivateFile);
  if (descriptor < 0) fail();
  access.grant(descriptor);
  return descriptor;
}

}  // namespace

bool has_disk_room(int descriptor, std::uint64_t bytes) {
  constexpr std::uint64_t kLeftFree = 1'000'000'000;
  struct statvfs disk = {};
  if (fstatvfs(descriptor, &disk) != 0 || disk.f_blocks == 0) return true;
  return disk.f_bavail * disk.f_frsize >=
         bytes + std::min<std::uint64_t>(kLeftFree, disk.f_blocks * disk.f_frsize / 20);
}

std::uint64_t process_file_limit() {
  rlimit limit = {};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

OutputFile::OutputFile(std::filesystem::path path, const CacheAccess& access)
    : path_(std::move(path)), descriptor_(create(path_, access)) {}

OutputFile::~OutputFile() {
  remove_name();
  close(descriptor_);
}

std::shared_ptr<OutputFile> OutputFile::temporary() {
  std::error_code error;
  const std::filesystem::path folder = std::filesystem::temp_directory_path(error);
  if (error) fail(error.value());
  std::random_device random;
  auto file = std::make_shared<OutputFile>(folder / concat("feedline-", random(), random()));
  file->remove_name();
  return file;
}

void OutputFile::append(std::span<const std::byte> bytes) {
  if (size_ + bytes.size() > process_file_limit()) fail(EFBIG);
  if (!has_disk_room(descriptor_, bytes.size())) throw WriteError("its disk is nearly full");
  while (!bytes.empty()) {
    const ssize_t written = pwrite(descriptor_, bytes.data(), bytes.size(), size_);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail();
    bytes = bytes.subspan(written);
    size_ += written;
  }
}

void OutputFile::sync() const {
  if (fdatasync(descriptor_) != 0 && errno != EINVAL) fail();
}

FileStamp OutputFile::publish(const std::filesystem::path& path) {
  if (std::rename(path_.c_str(), path.c_str()) != 0) fail();
  path_.clear();
  return stamp_of(descriptor_);
}

void OutputFile::remove_name() {
  if (!path_.empty()) unlink(std::exchange(path_, {}).c_str());
}

}  // namespace feedline
