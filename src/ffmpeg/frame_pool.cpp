#include "ffmpeg/frame_pool.h"

#include <array>
#include <cstdint>

extern "C" {
#include <libavutil/imgutils.h>
}

namespace feedline::ffmpeg {

void FramePool::serve(AVCodecContext& decoder) {
  // Some other decoders leave parts of a frame as they find them.
  if (decoder.codec_id != AV_CODEC_ID_H264 && decoder.codec_id != AV_CODEC_ID_HEVC) return;
  decoder.opaque = this;
  decoder.get_buffer2 = [](AVCodecContext* context, AVFrame* frame, int /*flags*/) {
    return static_cast<FramePool*>(context->opaque)->allocate(*context, *frame);
  };
}

int FramePool::allocate(AVCodecContext& decoder, AVFrame& frame) {
  constexpr int kAlignment = 64;  // Of each line, and as much again is spare at the end.
  const auto format = static_cast<AVPixelFormat>(frame.format);
  int width = frame.width;
  int height = frame.height;
  std::array<int, AV_NUM_DATA_POINTERS> alignments = {};
  avcodec_align_dimensions2(&decoder, &width, &height, alignments.data());
  const int needed = av_image_get_buffer_size(format, width, height, kAlignment);
  if (needed < 0) return needed;

  // Frames that are a little smaller use the same memory, since sizes differ from file to file.
  const std::size_t bytes = static_cast<std::size_t>(needed) + std::size_t{2} * kAlignment;
  if (pool_ == nullptr || bytes > bytes_ || bytes < bytes_ / 4) {
    av_buffer_pool_uninit(&pool_);
    pool_ = av_buffer_pool_init(bytes_ = bytes, av_buffer_allocz);
  }
  frame.buf[0] = pool_ != nullptr ? av_buffer_pool_get(pool_) : nullptr;
  if (frame.buf[0] == nullptr) return AVERROR(ENOMEM);
  const std::uint8_t* start = frame.buf[0]->data;
  start += -reinterpret_cast<std::uintptr_t>(start) % kAlignment;
  av_image_fill_arrays(frame.data, frame.linesize, start, format, width, height, kAlignment);
  return 0;
}

}  // namespace feedline::ffmpeg
