#include "io/file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <optional>
#include <thread>

#include "core/clock.h"
#include "core/read_scope.h"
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
/// been in vain, the next ones are skipped, or a batch would wait for each of its rows.
int open_to_read(const std::string& path) {
  constexpr std::chrono::milliseconds kPatience(500);
  static std::atomic<Clock::time_point> last_in_vain;
  for (std::optional<Clock::time_point> deadline;;) {
    // Without O_NONBLOCK, opening a FIFO would hang. It does not affect regular files.
    const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor >= 0) return descriptor;
    if (errno != EMFILE) fail("opened");
    const Clock::time_point now = Clock::now();
    if (!deadline) deadline = now + kPatience;
    if (now > *deadline) last_in_vain = now;
    if (now - last_in_vain.load() < kPatience) fail("opened", EMFILE);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

bool is_storage_failure(int error) {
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

void read_exactly(int descriptor, std::int64_t offset, std::span<std::byte> into) {
  int flags = read_terms().may_wait ? 0 : RWF_NOWAIT;
  while (!into.empty()) {
    const iovec rest = {into.data(), into.size()};
    const ssize_t got = preadv2(descriptor, &rest, 1, offset, flags);
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0 && flags != 0) {
      if (got < 0 && errno == EAGAIN) throw WouldBlock();
      flags = 0;  // This file system cannot tell.
      continue;
    }
    if (got < 0) fail("read");
    if (got == 0) throw DataError("the file shrank while it was read");
    into = into.subspan(got);
    offset += got;
  }
}

}  // namespace feedline
