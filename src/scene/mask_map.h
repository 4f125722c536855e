#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "feedline/dtype.h"
#include "feedline/view.h"
#include "kernels/taps.h"

namespace feedline {

/// Which pixel of a sample's masks shows at each place after the ops. Masks take the nearest pixel,
/// so any chain of views and warps is one such map, and each mask is read and written just once.
class MaskMap {
 public:
  void open(Size size);
  Size size() const { return {static_cast<int>(rows_.size()), static_cast<int>(columns_.size())}; }

  void apply(const View& view);
  void apply(const Warp& warp);

  /// Writes one mask. Both types are integers or bool. Where the ops uncovered an area, it gets
  /// their fills, or zero without `use_fills`. Throws DataError for a number that does not fit.
  void write(const std::byte* from, DType from_type, std::byte* to, DType to_type,
             bool use_fills) const;

  void release_if_large();

 private:
  void reset_axes(Size size);
  int add_fill(int number);
  void move_axis(std::vector<int>& axis, int start, int length, int resized, bool flipped,
                 PaddingMode mode, int fill);
  template <typename From, typename To>
  void write_as(const From* from, To* to, bool use_fills) const;

  /// A position in the mask, or a fill's code. Of two fills the later one, which is lower, wins.
  int source_of(int row, int column) const {
    if (row < 0 || column < 0) return std::min(row, column);
    const int position = row * base_width_ + column;
    return warped_.empty() ? position : warped_[position];
  }

  // Views only pick rows and columns of a base: the mask itself, or the result of the last warp.
  // In all three, a negative code stands for fills_[-1 - code].
  std::vector<int> rows_;
  std::vector<int> columns_;
  std::vector<std::int32_t> warped_;
  int base_width_ = 0;
  std::vector<int> fills_;

  Taps nearest_;
  std::vector<int> spare_;
};

}  // namespace feedline
