#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/finish.h"
#include "core/planes.h"
#include "core/scratch.h"
#include "feedline/view.h"
#include "kernels/convert.h"

namespace feedline {

/// Writes rows of levels into an image's final place, converted and laid out as a Finish says.
class Canvas {
 public:
  /// `read_soon` says that this thread will read the result back, so it should stay in the cache.
  void begin(std::byte* image, Size size, int channels, const Finish& finish, bool read_soon);
  /// Each of `levels`' lines holds `rows` rows, end to end.
  void write(int row, const Planes<const std::uint8_t>& levels, int rows = 1);
  /// Must follow the last write, before another thread may read the image.
  void end() const;

 private:
  std::byte* image_ = nullptr;
  Size size_;
  DType dtype_ = DType::kUInt8;
  bool interleaved_ = false;
  bool bypass_cache_ = false;
  std::size_t line_bytes_ = 0;
  std::array<LevelPattern, kMaxChannels> patterns_ = {};  // Only the first if interleaved.
  Scratch<std::uint8_t> packed_;
};

}  // namespace feedline
