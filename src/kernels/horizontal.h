#pragma once

#include <cstdint>

#include "core/planes.h"
#include "core/scratch.h"
#include "kernels/filter_taps.h"

namespace feedline {

/// Taps, laid out for the vector code that filters a line.
///
/// Four neighbouring outputs, a quad, find a pair of taps each within a window of 16 bytes. One
/// shuffle gathers those, and one multiply-add weighs them. Further taps need the same shuffle of a
/// later window.
struct HorizontalTable {
  static constexpr int kQuad = 4;
  static constexpr int kWindowBytes = 16;
  /// The outputs of the widest vector.
  static constexpr int kGroup = 16;
  /// The outputs are padded to a multiple of this.
  static constexpr int kStep = 2 * kGroup;
  /// The taps that the dotted form weighs at once for one output.
  static constexpr int kSlice = 8;

  enum class Form : std::uint8_t {
    /// For scales up to 3: as kMiddle, and a group's windows start on whole 32-bit words within the
    /// same 64 bytes, so one permutation of words can make them all.
    kNear,
    kMiddle,  ///< For scales up to 4: a window holds two pairs of taps.
    kFar,     ///< For scales up to about 4.6: a window holds one pair.
    kDotted,  ///< For any scale: each output is a dot product over its own run.
  };

  FilterTaps taps;
  Form form = Form::kDotted;
  int pairs = 0;
  /// Where each quad's first window is, or if dotted each output's.
  const std::int32_t* starts = nullptr;
  /// [group][pair][low, and any high][output][2], or if dotted [slice][low, high][output][kSlice].
  const std::int16_t* weights = nullptr;
  std::size_t slice_stride = 0;  ///< If dotted: how many weights all the outputs have in a slice.
  const std::uint8_t* shuffles = nullptr;      ///< [quad][16], unless dotted.
  const std::int32_t* group_starts = nullptr;  ///< [group], if near: the least of its starts.
  const std::int32_t* words = nullptr;  ///< [quad][4], if near: its window, counted from that.
};

/// Filters rows along their length, and rounds the results to levels.
class HorizontalFilter {
 public:
  /// What `taps` views must outlive the filtering.
  void prepare(const FilterTaps& taps);

  /// Each line of `input` needs kLineSlack and the taps' width to spare. Those of `output` are
  /// written up to a multiple of HorizontalTable::kStep.
  void apply(const Planes<const std::uint8_t>& input, const Planes<std::uint8_t>& output) const;

 private:
  bool place_windows(int alignment, int taps_per_window);
  bool place_groups();
  void lay_out_pairs();
  void lay_out_slices();

  HorizontalTable table_;
  std::size_t padded_outputs_ = 0;
  Scratch<std::int32_t> starts_;
  Scratch<std::uint8_t> shuffles_;
  Scratch<std::int16_t> weights_;
  Scratch<std::int32_t> group_starts_;
  Scratch<std::int32_t> words_;
};

}  // namespace feedline
