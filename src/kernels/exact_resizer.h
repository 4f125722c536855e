#pragma once

#include <cstdint>
#include <vector>

#include "core/row_reader.h"
#include "core/scratch.h"
#include "feedline/detail/deferred.h"
#include "kernels/exact_taps.h"
#include "kernels/horizontal.h"

namespace feedline {

/// Another reader's image, resized bit for bit as Pillow or PyTorch does it. Unlike the Resampler,
/// it has 32-bit weights and can filter down the columns first. It asks the other reader only for
/// what the region needs. One thread reuses it for image after image.
class ExactResizer final : public RowReader {
 public:
  /// `inner` has not started, and must outlive the reading. The filter is not nearest. With
  /// `is_mirrored`, both readers give the mirror images, left to right, of what `resize` describes.
  void open(RowReader& inner, const detail::step::Resize& resize, bool is_mirrored);

  Size size() const override { return resize_.size; }
  int channels() const override { return inner_->channels(); }
  void start(Rect region) override;
  void read_row(Planes<std::uint8_t> row) override;

 private:
  Planes<std::uint8_t> ring_row(int input_row) const;
  void read_into(Planes<std::uint8_t> row, bool filters);

  RowReader* inner_ = nullptr;
  detail::step::Resize resize_ = {};
  bool is_mirrored_ = false;
  ExactTaps rows_;
  ExactTaps columns_;
  HorizontalFilter across_;
  bool filters_before_blending_ = false;
  bool filters_after_blending_ = false;

  int ring_mask_ = 0;
  int rows_read_ = 0;
  int rows_given_ = 0;
  std::size_t ring_width_ = 0;
  Planes<std::uint8_t> unfiltered_ = {};
  Planes<std::uint8_t> ring_ = {};  // Its first row. The others follow.
  std::vector<const std::uint8_t*> lines_;
  Scratch<std::uint8_t> unfiltered_memory_;
  Scratch<std::uint8_t> ring_memory_;
};

}  // namespace feedline
