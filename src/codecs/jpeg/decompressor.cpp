#include "codecs/jpeg/decompressor.h"

#include <jerror.h>

#include <array>

#include "codecs/format.h"
#include "codecs/jpeg/segments.h"
#include "core/sample_limits.h"

namespace feedline::jpeg {
namespace {

Decompressor& owner(j_common_ptr common) {
  return *static_cast<Decompressor*>(common->client_data);
}

}  // namespace

// Delegating makes the destructor run even if this throws, by when libjpeg may hold memory.
Decompressor::Decompressor(Bytes file) : Decompressor() {
  file_ = file;
  info.err = jpeg_std_error(&errors_);
  info.client_data = this;
  errors_.error_exit = escape;
  errors_.emit_message = on_message;
  run([&] { jpeg_create_decompress(&info); });
  progress_.progress_monitor = limit_scans;
  info.progress = &progress_;
}

void Decompressor::escape(j_common_ptr common) {
  std::longjmp(owner(common).escape_, 1);
}

// After these warnings libjpeg would go on with grey or guessed blocks.
void Decompressor::on_message(j_common_ptr common, int /*level*/) {
  switch (common->err->msg_code) {
    case JWRN_JPEG_EOF:
    case JWRN_HIT_MARKER:
    case JWRN_HUFF_BAD_CODE:
    case JWRN_ARITH_BAD_CODE:
    case JWRN_MUST_RESYNC: escape(common);
    default: break;
  }
}

void Decompressor::limit_scans(j_common_ptr common) {
  if (owner(common).info.input_scan_number > limits().max_jpeg_scans) escape(common);
}

void Decompressor::fail() {
  if (info.input_scan_number > limits().max_jpeg_scans) {
    throw DataError(concat("the JPEG is over the limit of ", limits().max_jpeg_scans,
                           " scans. To allow it, raise max_jpeg_scans with set_limits"));
  }
  switch (errors_.msg_code) {
    case JERR_OUT_OF_MEMORY: throw std::bad_alloc();
    case JWRN_JPEG_EOF: refuse_truncated(ImageFormat::kJpeg, file_);
    case JERR_BAD_PRECISION: refuse_form(concat("a ", errors_.msg_parm.i[0], "-bit JPEG"));
    case JERR_SOF_UNSUPPORTED: refuse_form("a hierarchical or lossless arithmetic JPEG");
    case JERR_EMPTY_IMAGE:
      if (info.image_width == 0 || info.num_components == 0) break;
      refuse_form(kHeightComesLast);
    default: break;
  }
  // libjpeg tells damage from a lack of memory itself, so refuse_damaged() need not guess.
  std::array<char, JMSG_LENGTH_MAX> message = {};
  errors_.format_message(reinterpret_cast<j_common_ptr>(&info), message.data());
  throw DataError(concat("the JPEG is damaged: ", message.data()));
}

}  // namespace feedline::jpeg
