// A video's or a sound's file. The FFmpeg module includes this too, so it is all inline.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "feedline/sample.h"

namespace feedline {

/// A video or a sound of up to this size is read whole, ahead of the workers, as an image is.
inline constexpr std::int64_t kLargestWholeMedia = std::int64_t{16} << 20U;

/// A file that a worker reads piece by piece. Safe from any thread.
class detail::LargeFile {
 public:
  virtual ~LargeFile() = default;

  virtual std::int64_t size() const = 0;
  /// Waits until `into` is full, or this thread's work is cancelled. Throws DataError, also if the
  /// file has changed.
  virtual void read(std::int64_t offset, std::span<std::byte> into) const = 0;
  /// Text that changes whenever the content does. Nothing if there is no such text.
  virtual std::optional<std::string> identity() const = 0;
};

/// Borrows a file in either form.
class MediaFile {
 public:
  explicit MediaFile(std::span<const std::byte> whole) : whole_(whole) {}
  /// `value` holds bytes or a large file.
  explicit MediaFile(const Value& value)
      : whole_(value.bytes()),
        large_(value.form() == Value::Form::kLargeFile ? value.large_file() : nullptr) {}

  static bool is_in(const Value& value) {
    return value.form() == Value::Form::kBytes || value.form() == Value::Form::kLargeFile;
  }

  std::int64_t size() const { return large_ != nullptr ? large_->size() : std::ssize(whole_); }

  /// Returns how many bytes it read, which is fewer than fit only at the end of the file.
  std::size_t read(std::int64_t offset, std::span<std::byte> into) const {
    if (offset < 0 || offset >= size()) return 0;
    into = into.first(std::min(std::ssize(into), size() - offset));
    if (large_ != nullptr) {
      large_->read(offset, into);
    } else {
      std::ranges::copy(whole_.subspan(offset, into.size()), into.begin());
    }
    return into.size();
  }

  /// Null if whole() is the file.
  const detail::LargeFile* large() const { return large_; }
  std::span<const std::byte> whole() const { return whole_; }

 private:
  std::span<const std::byte> whole_;
  const detail::LargeFile* large_ = nullptr;
};

}  // namespace feedline
