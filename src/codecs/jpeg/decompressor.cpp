#include "codecs/jpeg/decompressor.h"

#include <jerror.h>

#include <array>

#include "core/sample_limits.h"

namespace feedline::jpeg {
namespace {

Decompressor& owner(j_common_ptr common) {
  return *static_cast<Decompressor*>(common->client_data);
}

}  // namespace

Decompressor::Decompressor(std::size_t file_bytes) : file_bytes_(file_bytes) {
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

std::string Decompressor::explain_truncation() const {
  return concat("the JPEG is truncated: its ", file_bytes_, " bytes end before the image does");
}

void Decompressor::fail() {
  if (errors_.msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
  throw DataError(explain_error());
}

std::string Decompressor::explain_error() {
  if (info.input_scan_number > limits().max_jpeg_scans) {
    return concat("the JPEG is over the limit of ", limits().max_jpeg_scans,
                  " scans. To allow it, raise max_jpeg_scans with set_limits");
  }
  const int detail = errors_.msg_parm.i[0];
  switch (errors_.msg_code) {
    case JWRN_JPEG_EOF: return explain_truncation();
    case JERR_BAD_PRECISION: return concat("it is a ", detail, "-bit JPEG, which is not decoded");
    case JERR_SOF_UNSUPPORTED:
      return "it is a hierarchical or lossless arithmetic JPEG, which is not decoded";
    case JERR_EMPTY_IMAGE:
      if (info.image_width == 0 || info.num_components == 0) break;
      return "it is a JPEG whose height comes last, in a DNL marker, which is not decoded";
    default: break;
  }
  std::array<char, JMSG_LENGTH_MAX> message = {};
  errors_.format_message(reinterpret_cast<j_common_ptr>(&info), message.data());
  return concat("the JPEG is damaged: ", message.data());
}

}  // namespace feedline::jpeg
