#include "codecs/audio/file_cursor.h"

#include <algorithm>
#include <cstdio>
#include <utility>

namespace feedline {

std::string_view FileCursor::at(std::int64_t offset, std::int64_t count) {
  constexpr std::int64_t kBlockBytes = 1 << 18;
  if (offset < 0 || offset >= size()) return {};
  count = std::min(count, size() - offset);
  if (file_.large() == nullptr) {
    return {reinterpret_cast<const char*>(file_.whole().data()) + offset,
            static_cast<std::size_t>(count)};
  }
  if (offset < block_offset_ || offset + count > block_offset_ + std::ssize(block_)) {
    std::vector<char> block = std::exchange(block_, {});  // A failed read must leave nothing.
    block.resize(std::min(count + kBlockBytes, size() - offset));
    file_.read(offset, std::as_writable_bytes(std::span(block)));
    block_ = std::move(block);
    block_offset_ = offset;
  }
  return {block_.data() + (offset - block_offset_), static_cast<std::size_t>(count)};
}

std::int64_t FileCursor::read(void* into, std::int64_t count) noexcept try {
  if (failure_ || count <= 0) return 0;
  const std::string_view bytes = at(position_, count);
  std::ranges::copy(bytes, static_cast<char*>(into));
  position_ += std::ssize(bytes);
  return std::ssize(bytes);
} catch (...) {
  failure_ = std::current_exception();
  return 0;
}

std::int64_t FileCursor::seek(std::int64_t offset, int whence) noexcept {
  std::int64_t base = whence == SEEK_CUR ? position_ : 0;
  if (whence == SEEK_END) base = size();
  if (offset < -base || offset > INT64_MAX - base) return -1;
  return position_ = base + offset;
}

void FileCursor::check() const {
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace feedline
