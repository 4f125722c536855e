#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "feedline/read_context.h"

namespace feedline {

/// Bytes that can be read at any offset, from any thread: all that a parser knows of its input.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  virtual std::int64_t size() const = 0;

  /// Fills all of `into`, or throws DataError with the cause. Returns false if it can tell that it
  /// would wait, and the context may not.
  [[nodiscard]] virtual bool try_read(std::int64_t offset, std::span<std::byte> into,
                                      const ReadContext& context) const = 0;

  /// As try_read(), but it always waits.
  void read(std::int64_t offset, std::span<std::byte> into) const {
    static_cast<void>(try_read(offset, into, {}));
  }

  /// Fewer than `most` bytes at the end, and none beyond it. It always waits.
  std::string read_text(std::int64_t offset, std::int64_t most,
                        const ReadContext& context = {}) const {
    std::string text(std::clamp<std::int64_t>(size() - offset, 0, most), '\0');
    const std::span<std::byte> into = std::as_writable_bytes(std::span(text));
    if (!into.empty()) static_cast<void>(try_read(offset, into, context.waiting()));
    return text;
  }
};

}  // namespace feedline
