// FFmpeg's headers, and owners for its objects.
#pragma once

#include <array>
#include <cerrno>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>
}

namespace feedline::ffmpeg {

struct Free {
  void operator()(AVCodecContext* codec) const { avcodec_free_context(&codec); }
  void operator()(AVFormatContext* format) const { avformat_close_input(&format); }
  void operator()(AVFrame* frame) const { av_frame_free(&frame); }
  void operator()(AVPacket* packet) const { av_packet_free(&packet); }
  void operator()(SwsContext* scaler) const { sws_freeContext(scaler); }
  void operator()(AVIOContext* io) const {
    av_freep(&io->buffer);
    avio_context_free(&io);
  }
};

template <typename T>
using Owned = std::unique_ptr<T, Free>;

template <typename T>
T* allocated(T* object) {
  if (object == nullptr) throw std::bad_alloc();
  return object;
}

template <typename T>
Owned<T> own(T* object) {
  return Owned<T>(allocated(object));
}

/// Returns `status`, unless memory has run out, which is no fault of the file's.
inline int unless_short_of_memory(int status) {
  if (status != AVERROR(ENOMEM)) return status;
  // FFmpeg says the same of a damaged file that asks for gigabytes. No sound one needs this much.
  constexpr std::size_t kAmpleBytes = std::size_t{512} << 20U;
  av_free(allocated(av_malloc(kAmpleBytes)));
  return AVERROR_INVALIDDATA;
}

/// Throws `failure`, with FFmpeg's words for a negative `status`.
inline void check_status(int status, const std::string& failure) {
  status = unless_short_of_memory(status);
  if (status >= 0) return;
  std::array<char, AV_ERROR_MAX_STRING_SIZE> words = {};
  av_strerror(status, words.data(), words.size());
  throw std::runtime_error(failure + " (FFmpeg: " + words.data() + ")");
}

}  // namespace feedline::ffmpeg
