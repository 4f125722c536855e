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

  if (interleaved_) packed_.take(static_cast<std::size_t>(size.width) * channels);
  for (int line = 0; line < (interleaved_ ? 1 : channels); ++line) {
    for (std::size_t at = 0; at < LevelPattern::kLength; ++at) {
      const std::size_t channel = interleaved_ ? at % channels : line;
      patterns_[line].offset[at] = finish.levels.offset[channel];
      patterns_[line].scale[at] = finish.levels.scale[channel];
    }
  }
}

void Canvas::write(int row, Planes<const std::uint8_t> levels) {
  const std::size_t width = size_.width;
  if (interleaved_) {
    std::byte* line = image_ + row * line_bytes_;
    if (dtype_ == DType::kUInt8) {
      merge_pixels(levels, width, reinterpret_cast<std::uint8_t*>(line));
    } else {
      merge_pixels(levels, width, packed_.data());
      convert_levels(packed_.data(), width * levels.channels, patterns_[0], dtype_, bypass_cache_,
                     line);
    }
    return;
  }
  for (int channel = 0; channel < levels.channels; ++channel) {
    std::byte* line = image_ + (std::int64_t{channel} * size_.height + row) * line_bytes_;
    if (dtype_ == DType::kUInt8) {
      std::memcpy(line, levels[channel], width);
    } else {
      convert_levels(levels[channel], width, patterns_[channel], dtype_, bypass_cache_, line);
    }
  }
}

void Canvas::end() const {
  if (bypass_cache_) finish_bypassing_writes();
}

}  // namespace feedline
