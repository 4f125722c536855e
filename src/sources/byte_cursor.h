#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "feedline/error.h"

namespace feedline {

/// Reads little-endian numbers and strings from the front of bytes that cannot be trusted.
class ByteCursor {
 public:
  /// `fault` is the message of the DataError for a read past the end.
  ByteCursor(std::string_view bytes, const char* fault) : rest_(bytes), fault_(fault) {}

  std::string_view rest() const { return rest_; }
  bool empty() const { return rest_.empty(); }
  [[noreturn]] void fail() const { throw DataError(fault_); }

  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) fail();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <typename T>
  T fixed() {
    T number = {};
    std::memcpy(&number, take(sizeof(T)).data(), sizeof(T));
    return number;
  }

  /// Seven bits to a byte, the lowest first.
  std::uint64_t varint() {
    std::uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const std::uint64_t byte = fixed<std::uint8_t>();
      number |= (byte & 0x7fU) << shift;
      if (byte < 0x80) return number;
    }
    fail();
  }

  /// A varint whose lowest bit is the sign.
  std::int64_t zigzag() {
    const std::uint64_t folded = varint();
    return static_cast<std::int64_t>(folded >> 1U ^ -(folded & 1U));
  }

 private:
  std::string_view rest_;
  const char* fault_;
};

}  // namespace feedline
