#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>
#include <string_view>
#include <vector>

#include "core/media_file.h"

namespace feedline {

/// Lends a file's bytes. A large file may lie on a server, so it is read in blocks.
class FileCursor {
 public:
  explicit FileCursor(const MediaFile& file) : file_(file) {}

  std::int64_t size() const { return file_.size(); }
  /// The `count` bytes from `offset` on, or as many as there are. They last until the next call.
  std::string_view at(std::int64_t offset, std::int64_t count);

  // These are for a C library's callbacks, through which no exception can pass.
  std::int64_t read(void* into, std::int64_t count) noexcept;
  std::int64_t seek(std::int64_t offset, int whence) noexcept;
  std::int64_t position() const { return position_; }
  /// Throws what a read() has met, if anything.
  void check() const;

 private:
  MediaFile file_;
  std::int64_t position_ = 0;
  std::int64_t block_offset_ = 0;
  std::vector<char> block_;
  std::exception_ptr failure_;
};

/// The number that up to 8 bytes spell.
inline std::uint64_t big_endian_number(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const unsigned char byte : bytes) number = number << 8U | byte;
  return number;
}

inline std::uint64_t little_endian_number(std::string_view bytes) {
  return bytes.empty() ? 0 : __builtin_bswap64(big_endian_number(bytes)) >> (64 - 8 * bytes.size());
}

}  // namespace feedline
