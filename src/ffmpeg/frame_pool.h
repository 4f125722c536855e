#pragma once

#include <cstddef>

#include "ffmpeg/libav.h"

namespace feedline::ffmpeg {

/// Memory for frames, which outlasts a decoder. FFmpeg's own goes with each one, so that every clip
/// would pay for a dozen frames of fresh pages.
class FramePool {
 public:
  FramePool() = default;
  FramePool(const FramePool&) = delete;
  FramePool& operator=(const FramePool&) = delete;
  ~FramePool() { av_buffer_pool_uninit(&pool_); }

  /// Has a decoder that is not yet open take its frames from here. The pool must outlive it.
  void serve(AVCodecContext& decoder);

 private:
  int allocate(AVCodecContext& decoder, AVFrame& frame);

  AVBufferPool* pool_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace feedline::ffmpeg
