#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "feedline/sample.h"
#include "io/byte_source.h"

namespace feedline {

/// What tells that a file was rewritten or replaced.
struct FileStamp {
  std::int64_t size = 0;
  std::int64_t modified_ns = 0;

  bool operator==(const FileStamp&) const = default;
};

/// A regular file, open for reading. It is read, never mapped, so one that shrinks meanwhile is an
/// error and not a SIGBUS. Failures are DataErrors that give the cause without the path.
class File final : public ByteSource {
 public:
  explicit File(const std::string& path);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() override;

  /// As it was when the file was opened.
  std::int64_t size() const override { return opened_.size; }
  FileStamp stamp_at_opening() const { return opened_; }
  FileStamp stamp_now() const;

  void read(std::int64_t offset, std::span<std::byte> into) const override;

 private:
  int descriptor_;
  FileStamp opened_;
};

/// Replaces a located value with the bytes it points to, or throws DataError with the cause.
void fetch(Value& value);

}  // namespace feedline
