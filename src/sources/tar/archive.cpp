// A tar is a row of 512-byte blocks: a header, the file's bytes padded to a block, the next header,
// and zeros at the end. What a header cannot hold comes before it, as the content of a pseudo-file:
// a long name ('L') or link ('K') for GNU, and "LENGTH key=value\n" records ('x') for pax.
#include "sources/tar/archive.h"

#include <zlib.h>

#include <algorithm>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <utility>

#include "core/arithmetic.h"
#include "core/file_formats.h"
#include "core/text.h"
#include "feedline/error.h"
#include "io/ascii.h"

namespace feedline {
namespace {

constexpr std::int64_t kBlock = 512;
constexpr std::size_t kNone = std::string_view::npos;
constexpr std::int64_t kLargestExtension = 16 << 20;
// More is no padding, but a download that stopped in a file which had its full size from the start.
constexpr std::int64_t kLongestPadding = 4 << 20;

std::string_view until_zero(std::string_view text) {
  return text.substr(0, text.find('\0'));
}

/// Octal, or after the byte 0x80 big-endian binary.
std::optional<std::int64_t> parse_field(std::string_view field) {
  if (field.front() == '\x80') {
    std::int64_t value = 0;
    for (const unsigned char digit : field.substr(1)) {
      if (value >> 54 != 0) return std::nullopt;
      value = value << 8 | digit;
    }
    return value;
  }
  field = until_zero(field);
  const std::size_t first = field.find_first_not_of(' ');
  if (first == kNone) return 0;
  return ascii::parse_count(field.substr(first, field.find_last_not_of(' ') + 1 - first), 8);
}

struct Header {
  std::string_view block;

  char type() const { return block[156]; }
  std::optional<std::int64_t> size() const { return parse_field(block.substr(124, 12)); }
  std::string_view target() const { return until_zero(block.substr(157, 100)); }

  std::string name() const {
    // GNU, whose magic ends with a space, has other things where POSIX has the prefix.
    const bool is_posix = block.substr(257, 6) == std::string_view("ustar\0", 6);
    std::string name(is_posix ? until_zero(block.substr(345, 155)) : "");
    if (!name.empty()) name += '/';
    return name.append(until_zero(block.substr(0, 100)));
  }

  /// The checksum counts its own field as spaces. Some old programs summed signed bytes.
  bool is_intact() const {
    const std::string_view field = block.substr(148, 8);
    int sum = 8 * ' ';
    int high_bytes = 0;
    for (const unsigned char byte : block) {
      sum += byte;
      high_bytes += byte >> 7U;
    }
    for (const unsigned char byte : field) sum -= byte;
    const std::optional<std::int64_t> stored = parse_field(field);
    return stored == sum || stored == sum - 256 * high_bytes;
  }
};

/// What pseudo-files have said about the next file.
struct Overrides {
  std::optional<std::string> name;
  std::optional<std::string> target;
  std::optional<std::int64_t> size;
  bool is_sparse = false;

  /// False if the records are malformed.
  bool add_pax(std::string_view records) {
    while (!records.empty() && records.front() != '\0') {
      const std::size_t space = records.find(' ');
      const std::size_t length = ascii::parse_count(records.substr(0, space)).value_or(0);
      if (length > records.size() || space == kNone || length < space + 2) return false;
      const std::string_view record = records.substr(space + 1, length - space - 2);
      const std::size_t equals = record.find('=');
      if (equals == kNone || records[length - 1] != '\n') return false;
      const std::string_view key = record.substr(0, equals);
      const std::string_view value = record.substr(equals + 1);
      if (key == "path" || key == "GNU.sparse.name") name = value;
      if (key == "linkpath") target = value;
      if (key == "size" && !(size = ascii::parse_count(value))) return false;
      is_sparse |= key.starts_with("GNU.sparse.");
      records.remove_prefix(length);
    }
    return true;
  }
};

/// Reads ahead a little, since a label, its neighbour and their pax records lie together.
class Window {
 public:
  explicit Window(const ByteSource& bytes) : bytes_(&bytes) {}

  /// Shorter at the end of the file. Valid until the next call.
  std::string_view at(std::int64_t offset, std::int64_t count) {
    constexpr std::int64_t kAhead = 8 * kBlock;
    if (offset < start_ || offset + count > start_ + std::ssize(text_)) {
      start_ = offset;
      text_ = bytes_->read_text(offset, std::max(count, kAhead));
    }
    return std::string_view(text_).substr(offset - start_, count);
  }

 private:
  const ByteSource* bytes_;
  std::int64_t start_ = 0;
  std::string text_;
};

[[noreturn]] void refuse_damage(std::int64_t offset) {
  throw DataError(concat("it is damaged at byte ", offset));
}

[[noreturn]] void refuse_cut(const ByteSource& bytes) {
  throw DataError(concat("it is cut short, at byte ", bytes.size()));
}

bool is_zeros(std::string_view block) {
  return block.find_first_not_of('\0') == kNone;
}

/// Where the next archive starts, or the file ends.
std::int64_t skip_end_marker(Window& window, std::int64_t start, std::int64_t size) {
  std::int64_t offset = start;
  for (; offset < size && is_zeros(window.at(offset, kBlock)); offset += kBlock) {
    if (offset - start > kLongestPadding) {
      throw DataError(concat("it is cut short, or damaged: zeros start at byte ", start));
    }
  }
  if (offset < size && offset - start == kBlock) refuse_damage(start);
  return offset;
}

std::optional<ArchivedFile::Type> type_of(char flag, const Overrides& overrides) {
  if (flag == 'S' || overrides.is_sparse) return ArchivedFile::Type::kSparse;
  if (flag == '1') return ArchivedFile::Type::kHardLink;
  if (flag == '2') return ArchivedFile::Type::kSymbolicLink;
  if (flag == '0' || flag == '\0' || flag == '7') return ArchivedFile::Type::kRegular;
  return std::nullopt;
}

}  // namespace

bool is_tar(const ByteSource& bytes) {
  const std::string block = bytes.read_text(0, kBlock);
  return block.size() == kBlock && Header{block}.is_intact();
}

void walk_archive(const ByteSource& bytes, const std::function<void(const ArchivedFile&)>& visit) {
  Window window(bytes);
  if (const std::string_view start = window.at(0, kBlock);
      start.size() < kBlock || !(is_zeros(start) || Header{start}.is_intact())) {
    refuse_if_other_format(start, "a tar");
    throw DataError(start.empty() ? "it is empty" : "it is not a tar");
  }
  Overrides overrides;
  for (std::int64_t offset = 0;;) {
    const Header header = {window.at(offset, kBlock)};
    if (header.block.size() < kBlock) refuse_cut(bytes);
    if (is_zeros(header.block)) {
      offset = skip_end_marker(window, offset, bytes.size());
      if (offset >= bytes.size()) return;
      continue;
    }
    if (!header.is_intact() || !header.size()) refuse_damage(offset);

    const char flag = header.type();
    const bool is_extension = std::string_view("LKxXg").find(flag) != kNone;
    const bool has_content = flag < '1' || flag > '6';
    const std::int64_t size = is_extension  ? *header.size()
                              : has_content ? overrides.size.value_or(*header.size())
                                            : 0;
    const std::int64_t content = offset + kBlock;
    if (is_extension) {
      if (size > kLargestExtension) refuse_damage(offset);
      const std::string_view text = window.at(content, size);
      if (std::ssize(text) < size) refuse_cut(bytes);
      if (flag == 'L') overrides.name = until_zero(text);
      if (flag == 'K') overrides.target = until_zero(text);
      if ((flag == 'x' || flag == 'X') && !overrides.add_pax(text)) refuse_damage(offset);
    } else {
      const Overrides given = std::exchange(overrides, {});
      const std::string name = given.name ? *given.name : header.name();
      const std::string target = given.target.value_or(std::string(header.target()));
      const std::optional<ArchivedFile::Type> type = type_of(flag, given);
      if (type && !name.ends_with('/')) {
        visit({*type, name, target, content, size,
               size <= kSmallFileBytes ? window.at(content, size) : ""});
      }
    }
    if (size > bytes.size() - content) refuse_cut(bytes);
    offset = content + divide_up(size, kBlock) * kBlock;
  }
}

bool is_gzip(const ByteSource& bytes) {
  return bytes.read_text(0, 3) == "\x1f\x8b\x08";
}

std::optional<std::string> gunzip(const ByteSource& bytes,
                                  const std::function<void(std::span<const std::byte>)>& write) {
  constexpr std::int64_t kPieceBytes = 256 << 10;
  constexpr int kGzipOnly = 16;
  z_stream stream = {};
  if (inflateInit2(&stream, MAX_WBITS + kGzipOnly) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_streamp)> end(&stream, inflateEnd);
  const auto unpacked = std::make_unique_for_overwrite<std::byte[]>(kPieceBytes);

  int status = Z_OK;
  for (std::int64_t offset = 0; offset < bytes.size(); offset += kPieceBytes) {
    std::string piece = bytes.read_text(offset, kPieceBytes);
    stream.next_in = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_in = piece.size();
    do {
      if (status == Z_STREAM_END) {
        // Zeros may pad the file, and another member may follow.
        for (; stream.avail_in > 0 && *stream.next_in == 0; --stream.avail_in) ++stream.next_in;
        if (stream.avail_in == 0) break;
        inflateReset(&stream);
      }
      stream.next_out = reinterpret_cast<Bytef*>(unpacked.get());
      stream.avail_out = kPieceBytes;
      status = inflate(&stream, Z_NO_FLUSH);
      if (status == Z_MEM_ERROR) throw std::bad_alloc();
      write({unpacked.get(), static_cast<std::size_t>(kPieceBytes - stream.avail_out)});
      if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
        return concat("its gzip data are damaged: ", stream.msg ? stream.msg : zError(status));
      }
    } while (stream.avail_in > 0 || stream.avail_out == 0);
  }
  if (status == Z_STREAM_END) return std::nullopt;
  return "its gzip data are cut short";
}

}  // namespace feedline
