#pragma once

#include <array>
#include <cstdint>

#include "core/row_reader.h"
#include "core/scratch.h"
#include "core/video_frame.h"

namespace feedline {

/// A video's frame as RGB, of which only the region that is read is converted. A pixel takes the
/// chroma sample that covers it, as in FFmpeg. Every instruction set gives the same bytes. One
/// thread reuses it for frame after frame.
class FrameReader final : public RowReader {
 public:
  /// The red, green and blue that each plane adds, in units of 2^-13.
  struct Weights {
    std::array<std::int16_t, 3> zero;  ///< Of each plane, on a scale of 15 bits.
    std::int16_t luma;
    std::int16_t red_by_v;
    std::int16_t green_by_u;
    std::int16_t green_by_v;
    std::int16_t blue_by_u;
  };

  /// `frame` must outlive the reading.
  void open(const VideoFrame& frame);

  Size size() const override { return frame_->size; }
  int channels() const override { return 3; }
  void start(Rect region) override;
  void read_row(Planes<std::uint8_t> row) override;

 private:
  void widen_line(int plane, int y, int shift_x);

  const VideoFrame* frame_ = nullptr;
  Weights weights_ = {};
  Rect rest_;
  int chroma_row_ = -1;  // The one that the lines hold.
  Planes<std::int16_t> lines_ = {};
  Scratch<std::int16_t> memory_;
};

}  // namespace feedline
