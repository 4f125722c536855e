#include "kernels/canvas.h"

#include <cstring>

#include "kernels/interleave.h"

namespace feedline {

void Canvas::begin(std::byte* image, Size size, int channels, const Finish& finish,
                   bool read_soon) {
  constexpr std::size_t kCacheLine = 64;
  image_ = image;
  size_ = size;
  dtype_ = finish.levels.dtype;
  interleaved_ = finish.interleaved();
  line_bytes_ = size_of(dtype_) * size.width * (interleaved_ ? channels : 1);
  // A batch of floats is far larger than the cache. Bypassing it saves reading each line before
  // it is overwritten, and leaves the decoder's tables in place.
  bypass_cache_ = !read_soon && dtype_ != DType::kUInt8 && line_bytes_ % kCacheLine == 0 &&
                  reinterpret_cast<std::uintptr_t>(image) % kCacheLine == 0;
  if (dtype_ == DType::kUInt8) return;

  for (int channel = 0; channel < channels; ++channel) {
    const float offset = finish.levels.offset[channel];
    const float scale = finish.levels.scale[channel];
    if (!interleaved_) {
      patterns_[channel].offset.fill(offset);
      patterns_[channel].scale.fill(scale);
      continue;
    }
    for (std::size_t at = channel; at < LevelPattern::kLength; at += channels) {
      patterns_[0].offset[at] = offset;
      patterns_[0].scale[at] = scale;
    }
  }
}

void Canvas::write(int row, const Planes<const std::uint8_t>& levels, int rows) {
  const std::size_t width = static_cast<std::size_t>(size_.width) * rows;
  std::byte* line = image_ + row * line_bytes_;
  if (interleaved_ && dtype_ == DType::kUInt8) {
    return merge_pixels(levels, width, reinterpret_cast<std::uint8_t*>(line));
  }
  if (interleaved_) {
    const std::size_t count = width * levels.channels;
    merge_pixels(levels, width, packed_.take(count));
    return convert_levels({packed_.data(), 0, 1}, count, patterns_.data(), dtype_, bypass_cache_,
                          {line, 0, 1});
  }
  const Planes<std::byte> lines = {line, static_cast<std::ptrdiff_t>(size_.height * line_bytes_),
                                   levels.channels};
  if (dtype_ != DType::kUInt8) {
    return convert_levels(levels, width, patterns_.data(), dtype_, bypass_cache_, lines);
  }
  for (int channel = 0; channel < levels.channels; ++channel) {
    std::memcpy(lines[channel], levels[channel], width);
  }
}

void Canvas::end() const {
  if (bypass_cache_) finish_bypassing_writes();
}

}  // namespace feedline
