#include "io/remote/gzip_receiver.h"

#include <zlib.h>

#include <array>
#include <new>
#include <utility>

#include "feedline/error.h"

namespace feedline {

void GzipReceiver::begin(const ResponseHead& head) {
  stream_.reset();
  is_in_member_ = false;
  may_be_encoded_ = head.is_gzipped && head.status == 200;
  if (!may_be_encoded_) return inner_.begin(head);
  ResponseHead decoded = head;
  decoded.length.reset();
  inner_.begin(decoded);
}

bool GzipReceiver::take(std::span<const std::byte> piece) {
  if (piece.empty()) return true;
  if (std::exchange(may_be_encoded_, false) && piece.front() == std::byte{0x1f}) {
    constexpr int kGzipOnly = 16;
    stream_.reset(new z_stream(), [](z_stream* stream) {
      inflateEnd(stream);
      delete stream;
    });
    if (inflateInit2(stream_.get(), MAX_WBITS + kGzipOnly) != Z_OK) throw std::bad_alloc();
  }
  if (!stream_) return inner_.take(piece);

  std::array<std::byte, 16 << 10> decoded;
  stream_->next_in = reinterpret_cast<Bytef*>(const_cast<std::byte*>(piece.data()));
  stream_->avail_in = piece.size();
  do {
    if (!is_in_member_) inflateReset(stream_.get());
    stream_->next_out = reinterpret_cast<Bytef*>(decoded.data());
    stream_->avail_out = decoded.size();
    const int status = inflate(stream_.get(), Z_NO_FLUSH);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      throw DataError("the server sends it gzipped, and those data are damaged");
    }
    is_in_member_ = status != Z_STREAM_END;
    if (!inner_.take(std::span(decoded).first(decoded.size() - stream_->avail_out))) {
      is_in_member_ = false;
      return false;
    }
  } while (stream_->avail_in > 0 || (is_in_member_ && stream_->avail_out == 0));
  return true;
}

void GzipReceiver::finish() const {
  if (is_in_member_) throw DataError("the server sends it gzipped, and those data are cut short");
}

}  // namespace feedline
