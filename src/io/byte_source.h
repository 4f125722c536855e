#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace feedline {

/// Bytes that can be read at any offset, from any thread: all that a parser knows of its input.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  virtual std::int64_t size() const = 0;

  /// Fills all of `into`, or throws DataError with the cause.
  virtual void read(std::int64_t offset, std::span<std::byte> into) const = 0;
};

}  // namespace feedline
