#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "feedline/view.h"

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

  struct Run {
    int first;  ///< Counted from begin().
    int count;  ///< Zero for kFill.
  };
  std::span<const Run> runs() const { return runs_; }
  /// Zeros follow them, up to width() rounded up to an even number.
  const std::int16_t* weights(std::size_t entry) const { return &weights_[entry * stride_]; }

  /// The longest run.
  int width() const { return width_; }
  /// The weights' fractional bits.
  int shift() const { return shift_; }
  /// The input samples that some run reads.
  int begin() const { return begin_; }
  int end() const { return end_; }

 private:
  void pick_nearest(const Scaling& scaling, std::span<const int> wanted);
  template <typename Kernel>
  void weigh(const Scaling& scaling, std::span<const int> wanted, Kernel kernel);
  void find_bounds();

  std::vector<Run> runs_;
  std::vector<std::int16_t> weights_;
  std::vector<double> exact_;
  std::vector<int> nearest_;
  std::size_t stride_ = 0;
  int width_ = 0;
  int shift_ = 0;
  int begin_ = 0;
  int end_ = 0;
};

}  // namespace feedline
