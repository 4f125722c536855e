#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/scratch.h"
#include "feedline/view.h"
#include "kernels/filter_taps.h"

namespace feedline {

/// A resize along one axis, from `input` samples to `output` samples.
struct Scaling {
  int input = 0;
  int output = 0;
  Filter filter;
  /// How much of the first and of the last input sample lies outside what is resized. A crop of a
  /// shrunk image does not end on whole samples.
  double head = 0;
  double tail = 0;

  bool is_identity() const { return input == output && head == 0 && tail == 0; }
};

/// In place of a sample's number: the padding's constant colour.
inline constexpr int kFill = -1;

/// The fixed-point weights that make each wanted output sample from a run of input samples.
/// They are Pillow's, narrowed to 16 bits. Taps stop at the input's ends.
class Taps {
 public:
  /// One entry for each of `wanted`, which numbers output samples in any order, or is kFill.
  /// An entry's weights do not depend on which others are wanted.
  void compute(const Scaling& scaling, std::span<const int> wanted);

  /// Counted from begin(). A run for kFill is empty.
  using Run = TapRun;
  std::span<const Run> runs() const { return table_.runs; }
  const std::int16_t* weights(std::size_t entry) const { return view().weights_of(entry).low; }
  /// Valid until the next compute().
  FilterTaps view() const {
    return {table_.runs, {table_.weights.data(), nullptr, table_.shift}, table_.stride, width_};
  }

  /// The longest run.
  int width() const { return width_; }
  /// The input samples that some run reads.
  int begin() const { return begin_; }
  int end() const { return end_; }

  /// What the vector code in taps.cpp fills.
  struct Table {
    static constexpr int kBaseShift = 14;
    /// Leaves every run empty, and every weight zero.
    void reset(std::size_t entries, std::size_t longest_run, int fractional_bits);

    std::vector<Run> runs;
    std::vector<std::int16_t> weights;
    Scratch<double> unrounded;
    std::size_t stride = 0;
    int shift = 0;
  };

 private:
  void pick_nearest(const Scaling& scaling, std::span<const int> wanted);
  void find_bounds();

  Table table_;
  std::vector<int> nearest_;
  int width_ = 0;
  int begin_ = 0;
  int end_ = 0;
};

}  // namespace feedline
