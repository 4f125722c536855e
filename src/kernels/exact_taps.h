#pragma once

#include <cstdint>
#include <vector>

#include "core/scratch.h"
#include "feedline/view.h"
#include "kernels/filter_taps.h"

namespace feedline {

/// A library's own fixed-point weights, for some of the outputs along one axis.
struct ExactTaps {
  struct Axis {
    int input;
    float from;  ///< With `to`, the part of the input that the outputs cover.
    float to;
    int output;
    Interpolation interpolation;
    bool has_16_bit_weights;  ///< As PyTorch's. Pillow's have 22 fractional bits.
    bool is_mirrored;         ///< Whether the input and the outputs are both numbered backwards.
  };

  /// For `count` outputs from number `first` on.
  void compute(const Axis& axis, int first, int count);
  /// Valid until the next compute().
  FilterTaps view() const {
    return {runs, {low.data(), high.empty() ? nullptr : high.data(), shift}, stride, width};
  }

  bool is_identity = false;  ///< Then there are no runs.
  int begin = 0;             ///< With `end`, the input samples that some run reads.
  int end = 0;
  int width = 0;  ///< The longest run.
  int shift = 0;  ///< The weights' fractional bits.
  std::size_t stride = 0;
  std::vector<TapRun> runs;  ///< Counted from `begin`.
  std::vector<std::int16_t> low;
  std::vector<std::int16_t> high;  ///< Empty for 16-bit weights.
  Scratch<double> unrounded;
};

}  // namespace feedline
