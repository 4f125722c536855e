#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace feedline {

/// Bytes that can be read at any offset, from any thread: all that a parser knows of its input.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  virtual std::int64_t size() const = 0;

  /// Fills all of `into`, or throws DataError with the cause.
  virtual void read(std::int64_t offset, std::span<std::byte> into) const = 0;

  /// Fewer than `most` bytes at the end, and none beyond it.
  std::string read_text(std::int64_t offset, std::int64_t most) const {
    std::string text(std::clamp<std::int64_t>(size() - offset, 0, most), '\0');
    if (!text.empty()) read(offset, std::as_writable_bytes(std::span(text)));
    return text;
  }
};

}  // namespace feedline
