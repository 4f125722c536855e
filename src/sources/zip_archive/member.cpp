// A member is a local header, its name, an extra field, and then the packed bytes. Only the two
// lengths are taken from that header, since a writer that cannot seek leaves its sizes and CRC
// zero.
#include "sources/zip_archive/member.h"

#include <libdeflate.h>
#include <zlib.h>

#include <algorithm>
#include <memory>
#include <new>
#include <string>

#include "core/text.h"
#include "feedline/error.h"

namespace feedline {
namespace {

[[noreturn]] void refuse_member(std::string_view fault) {
  throw DataError(concat("it is damaged in its archive: ", fault));
}

std::string method_name(std::uint16_t method) {
  switch (method) {
    case 9: return "Deflate64";
    case 12: return "bzip2";
    case 14: return "LZMA";
    case 93: return "Zstandard";
    case 95: return "xz";
    case 98: return "PPMd";
    default: return concat("method ", method);
  }
}

void check_unpacked(const ZipMember& member, std::uint64_t size, std::uint32_t crc) {
  if (size != member.size) {
    refuse_member(concat("it unpacks to ", size > member.size ? "more" : "fewer", " than the ",
                         member.size, " bytes that the directory says"));
  }
  if (crc != member.crc) refuse_member("its CRC is wrong");
}

/// Returns the unpacked size, or any larger number than `into` has room for.
std::size_t inflate_whole(std::string_view packed, std::span<std::byte> into) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) throw std::bad_alloc();
  std::size_t size = 0;
  const libdeflate_result result = libdeflate_deflate_decompress(
      inflater.get(), packed.data(), packed.size(), into.data(), into.size(), &size);
  if (result == LIBDEFLATE_INSUFFICIENT_SPACE) return into.size() + 1;
  if (result != LIBDEFLATE_SUCCESS) refuse_member("its deflate stream is not valid");
  return size;
}

/// zlib's inflater, since libdeflate needs all of a stream at once.
class StreamInflater {
 public:
  StreamInflater() {
    if (inflateInit2(&stream_, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  StreamInflater(const StreamInflater&) = delete;
  StreamInflater& operator=(const StreamInflater&) = delete;
  ~StreamInflater() { inflateEnd(&stream_); }

  bool has_ended() const { return has_ended_; }

  /// Hands `take` all that `packed` adds, and returns false as soon as that does.
  bool add(std::span<char> packed, const std::function<bool(std::string_view)>& take) {
    stream_.next_in = reinterpret_cast<Bytef*>(packed.data());
    stream_.avail_in = packed.size();
    do {
      stream_.next_out = reinterpret_cast<Bytef*>(piece_.data());
      stream_.avail_out = piece_.size();
      const int status = inflate(&stream_, Z_NO_FLUSH);
      if (status == Z_MEM_ERROR) throw std::bad_alloc();
      has_ended_ = status == Z_STREAM_END;
      if (!has_ended_ && status != Z_OK && status != Z_BUF_ERROR) {
        refuse_member("its deflate stream is not valid");
      }
      if (!take({piece_.data(), piece_.size() - stream_.avail_out})) return false;
    } while (!has_ended_ && stream_.avail_out == 0);
    return true;
  }

 private:
  z_stream stream_ = {};
  std::string piece_ = std::string(std::size_t{64} << 10U, '\0');
  bool has_ended_ = false;
};

}  // namespace

void ZipMember::check_readable() const {
  if (is_readable()) return;
  switch (type) {
    case Type::kEncrypted:
      throw DataError("it is encrypted. Unpack the archive, or make it again without a password.");
    case Type::kLink:
      throw DataError(
          "it is a symbolic link. Unpack the archive, or make it again with links followed.");
    case Type::kTooLarge: throw DataError("it has 4 GiB or more. Unpack it from its archive.");
    case Type::kFile: break;
  }
  throw DataError(concat("it is compressed with ", method_name(method),
                         ", and only stored and deflated files are read. Unpack the archive, or "
                         "make it again with `zip -r -0`."));
}

std::int64_t header_length(const ZipMember& member, std::string_view start) {
  if (std::ssize(start) < ZipMember::kHeaderBytes || !start.starts_with("PK\3\4")) {
    refuse_member("it has no header where the directory says");
  }
  const std::int64_t length = ZipMember::kHeaderBytes + zip_number<std::uint16_t>(start, 26) +
                              zip_number<std::uint16_t>(start, 28);
  const std::int64_t least_data = member.method == ZipMember::kStored ? member.size : 0;
  if (length + least_data > member.length) refuse_member("it runs into what follows it");
  return length;
}

std::uint32_t zip_crc(std::string_view bytes, std::uint32_t of_earlier_bytes) {
  if (bytes.empty()) return of_earlier_bytes;
  return libdeflate_crc32(of_earlier_bytes, bytes.data(), bytes.size());
}

void unpack_member(const ZipMember& member, std::string_view stored, std::span<std::byte> into) {
  member.check_readable();
  const std::string_view packed = stored.substr(header_length(member, stored));
  char* const unpacked = reinterpret_cast<char*>(into.data());
  // Some writers call an empty file deflated, and give it no stream.
  const bool is_copied = member.method == ZipMember::kStored || packed.empty();
  const std::size_t size =
      is_copied ? packed.copy(unpacked, into.size()) : inflate_whole(packed, into);
  check_unpacked(member, size, zip_crc({unpacked, std::min(size, into.size())}));
}

void stream_member(const ZipMember& member, const ByteSource& archive, const ReadContext& context,
                   const std::function<bool(std::string_view)>& take) {
  constexpr std::int64_t kFirstBytes = 4 << 10;
  constexpr std::int64_t kLaterBytes = 4 << 20;
  member.check_readable();
  const auto read = [&](std::int64_t from, std::int64_t most) {
    context.check_cancelled();
    return archive.read_text(member.offset + from, std::min(most, member.length - from), context);
  };
  std::string piece = read(0, kFirstBytes);
  const std::int64_t header = header_length(member, piece);
  std::int64_t position = std::max(header, std::ssize(piece));
  piece.erase(0, header);

  std::uint64_t size = 0;
  std::uint32_t crc = 0;
  const auto add = [&](std::string_view unpacked) {
    size += unpacked.size();
    crc = zip_crc(unpacked, crc);
    if (size > member.size) check_unpacked(member, size, crc);
    return take(unpacked);
  };
  const bool is_stored = member.method == ZipMember::kStored;
  for (StreamInflater inflater;; position += std::ssize(piece)) {
    const bool wants_more = is_stored ? add(std::string_view(piece).substr(0, member.size - size))
                                      : inflater.add(piece, add);
    if (!wants_more) return;
    if (is_stored ? size == member.size : inflater.has_ended()) break;
    piece = read(position, kLaterBytes);
    if (piece.empty()) break;
  }
  check_unpacked(member, size, crc);
}

}  // namespace feedline
