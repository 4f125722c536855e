// What every decoder of sound offers. The FFmpeg module includes this too, so it is all inline.
#pragma once

#include <cstdint>
#include <string>

namespace feedline {

struct SoundInfo {
  std::string format;
  int rate = 0;
  int channels = 0;
  std::int64_t length = 0;  ///< Of each channel, without the encoder's delay and padding.
  double start = 0;         ///< In a video, the first sample's time stamp in seconds.
};

/// One open file. Opening it has shown that it is not cut short.
class SoundDecoder {
 public:
  virtual ~SoundDecoder() = default;

  const SoundInfo& info() const { return info_; }

  /// Gives the samples that decoding from the start would, on a scale of -1 to 1. They lie within
  /// the length. `planes` takes `count` of each channel in turn. Call it only once.
  virtual void read(std::int64_t first, std::int64_t count, float* planes) = 0;

 protected:
  SoundInfo info_;
};

}  // namespace feedline
