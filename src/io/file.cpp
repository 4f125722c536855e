#include "io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>

#include "core/read_scope.h"
#include "core/text.h"
#include "feedline/error.h"

namespace feedline {
namespace {

[[noreturn]] void fail(const char* action) {
  throw DataError(concat("the file cannot be ", action, ": ", system_message(errno)));
}

/// Wraps round, should a time be centuries away.
std::int64_t nanoseconds_of(const timespec& time) {
  return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec;
}

}  // namespace

// Without O_NONBLOCK, opening a FIFO would hang. It does not affect regular files.
File::File(const std::string& path)
    : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail("opened");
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

FileStamp stamp_of(int descriptor) {
  struct stat status = {};
  if (fstat(descriptor, &status) != 0) fail("read");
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

void fetch(Value& value) {
  const Location& location = value.location();
  const File file(location.path);
  const std::int64_t size = file.size();
  if (location.offset < 0 || location.offset > size || location.length.value_or(0) < 0 ||
      location.length.value_or(0) > size - location.offset) {
    throw DataError(concat("the file has ", size, " bytes, too few for ",
                           location.length.value_or(0), " at offset ", location.offset));
  }
  file.read(location.offset,
            value.allocate_bytes(location.length.value_or(size - location.offset)));
}

}  // namespace feedline
