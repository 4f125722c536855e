#include "io/file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <sys/vfs.h>
#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <optional>
#include <thread>

#include "core/clock.h"
#include "core/text.h"
#include "feedline/error.h"

namespace feedline {
namespace {

[[noreturn]] void fail(const char* action, int error = errno) {
  const std::string cause = concat("the file cannot be ", action, ": ", system_message(error));
  if (is_storage_failure(error)) throw_storage_error(cause, error);
  throw DataError(cause);
}

struct stat status_of(int descriptor) {
  struct stat status = {};
  if (fstat(descriptor, &status) != 0) fail("read");
  return status;
}

/// Wraps round, should a time be centuries away.
std::int64_t nanoseconds_of(const timespec& time) {
  return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec;
}

/// Other reads may be about to close theirs, so it waits for a descriptor. Once such a wait has
/// timed out, the next ones are skipped, or a batch would wait for each of its rows.
int open_to_read(const std::string& path) {
  constexpr std::chrono::milliseconds kLongestWait(500);
  static std::atomic<Clock::time_point> last_time_out;
  for (std::optional<Clock::time_point> deadline;;) {
    // Without O_NONBLOCK, opening a FIFO would hang. It does not affect regular files.
    const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor >= 0) return descriptor;
    if (errno != EMFILE) fail("opened");
    const Clock::time_point now = Clock::now();
    if (!deadline) deadline = now + kLongestWait;
    if (now > *deadline) last_time_out = now;
    if (now - last_time_out.load() < kLongestWait) fail("opened", EMFILE);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

bool detail::is_storage_failure(int error, bool is_of_file) {
  constexpr std::array kOnlyOfStorage = {EMFILE, ENFILE, EIO, ESTALE, ENOTCONN};
  if (!is_of_file) return std::ranges::count(kOnlyOfStorage, error) > 0;
  // ENXIO comes from opening a socket, and EINVAL from a name that the file system cannot spell.
  constexpr std::array kFaultsOfThePath = {ENOENT, ENOTDIR, EISDIR, ELOOP,  ENAMETOOLONG, EACCES,
                                           EPERM,  ENXIO,   EINVAL, EILSEQ, EOVERFLOW};
  return std::ranges::count(kFaultsOfThePath, error) == 0;
}

void throw_storage_error(const std::string& cause, int error) {
  if (error == EMFILE) throw StorageError(cause + ". Raise the limit with `ulimit -n`.");
  throw StorageError(cause + ". Check the disk or the mount, and try again.");
}

File::File(const std::string& path) : descriptor_(open_to_read(path)) {
  try {
    opened_ = stamp_now();
  } catch (...) {
    close(descriptor_);
    throw;
  }
}

File::~File() {
  close(descriptor_);
}

void File::check_not_modified() const {
  if (stamp_now().is_modified_since(opened_)) throw DataError("it changed while it was read");
}

std::size_t descriptors_to_spare() {
  rlimit limit = {};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return 0;
  return std::min<rlim_t>(limit.rlim_cur / 8, 512);
}

FileStamp stamp_of(int descriptor) {
  const struct stat status = status_of(descriptor);
  if (!S_ISREG(status.st_mode)) throw DataError("it is not a regular file");
  return {status.st_size, nanoseconds_of(status.st_mtim), nanoseconds_of(status.st_ctim)};
}

bool read_exactly(int descriptor, std::int64_t offset, std::span<std::byte> into, bool may_wait) {
  int flags = may_wait ? 0 : RWF_NOWAIT;
  while (!into.empty()) {
    const iovec rest = {into.data(), into.size()};
    const ssize_t got = preadv2(descriptor, &rest, 1, offset, flags);
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0 && flags != 0) {
      if (got < 0 && errno == EAGAIN) return false;
      flags = 0;  // This file system cannot tell.
      continue;
    }
    if (got < 0) fail("read");
    if (got == 0) throw DataError("the file shrank while it was read");
    into = into.subspan(got);
    offset += got;
  }
  return true;
}

FileSystemType file_system_of(std::filesystem::path path) {
  constexpr auto kInMemory = std::to_array<std::uint32_t>({
      0x01021994,  // tmpfs
      0x858458f6,  // ramfs
  });
  constexpr auto kOnNetwork = std::to_array<std::uint32_t>({
      0x00006969,  // NFS
      0x0000517b,  // SMB
      0xff534d42,  // CIFS
      0xfe534d42,  // SMB2
      0x0bd00bd0,  // Lustre
      0x47504653,  // GPFS
      0x19830326,  // BeeGFS
      0xaad7aaea,  // PanFS
      0x00c36400,  // Ceph
      0x5346414f,  // OpenAFS
      0x6b414653,  // The kernel's AFS
      0x01021997,  // 9P
      0x01161970,  // GFS2
      0x7461636f,  // OCFS2
      0x65735546,  // FUSE, as for sshfs, GlusterFS and buckets
  });
  struct statfs status = {};
  while (statfs(path.c_str(), &status) != 0 && path.has_relative_path()) path = path.parent_path();
  const auto magic = static_cast<std::uint32_t>(status.f_type);
  if (std::ranges::count(kOnNetwork, magic) > 0) return FileSystemType::kNetwork;
  return std::ranges::count(kInMemory, magic) > 0 ? FileSystemType::kMemory
                                                  : FileSystemType::kLocal;
}

}  // namespace feedline
