#include "io/gzip.h"

#include <zlib.h>

#include <memory>
#include <new>

#include "core/text.h"

namespace feedline {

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
