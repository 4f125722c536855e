#include "fields/video/size.h"

#include <cstdlib>

#include "core/sample_limits.h"

namespace feedline {

Orientation orientation_of(const ffmpeg::VideoTrack& track) {
  const auto [a, b, c, d] = track.numbers.display;
  if (std::llabs(a) + std::llabs(d) >= std::llabs(b) + std::llabs(c)) return {a < 0, d < 0, false};
  return {b < 0, c < 0, true};
}

Size frame_size(const Shape& shape) {
  return {static_cast<int>(shape.end()[-3]), static_cast<int>(shape.end()[-2])};
}

Size stated_frame_size(const MediaFile& file, bool orients) {
  const ffmpeg::VideoTrack track = ffmpeg_module().describe_video(file);
  const Size stored = checked_image_size(track.numbers.height, track.numbers.width);
  return orients ? orientation_of(track).applied_to(stored) : stored;
}

}  // namespace feedline
