#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "feedline/sample.h"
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

  /// Takes out the pixels whose flags are `flag`, as if an op had uncovered them.
  void hide(std::span<const std::uint8_t> flags, bool flag);

  /// From now on, what the ops have uncovered so far counts as a part of the mask.
  void claim_fills() { claimed_fills_ = static_cast<int>(fills_.size()); }

  /// What an area that the ops uncovered gets: their fills, zero, or only the claimed fills.
  enum class Uncovered : std::uint8_t { kFilled, kZero, kLeft };
  /// Writes one of the masks in `masks`. Both types are integers or bool. Throws DataError for a
  /// number that does not fit.
  void write(const Value& masks, std::int64_t number, std::byte* to, DType to_type,
             Uncovered uncovered) const;

  void release_if_large();

 private:
  void reset_axes(Size size);
  int add_fill(int number);
  void move_axis(std::vector<int>& axis, int start, int length, int resized, bool flipped,
                 PaddingMode mode, int fill);
  void zoom(const Warp& warp, int fill);
  template <typename From, typename To>
  void write_as(const From* from, To* to, Uncovered uncovered) const;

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
  int claimed_fills_ = 0;

  Taps nearest_;
  std::vector<int> spare_;
};

}  // namespace feedline
