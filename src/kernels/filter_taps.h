// What the horizontal and the vertical filter need to know of a resize along one axis.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace feedline {

/// The input samples that make one output.
struct TapRun {
  int first;
  int count;
};

/// Fixed-point weights. Each is `low + high * 65536`, since processors multiply 16 bits fastest.
struct TapWeights {
  const std::int16_t* low = nullptr;
  const std::int16_t* high = nullptr;  ///< Null if 16 bits hold every weight.
  int shift = 0;                       ///< The fractional bits.
};

/// A view of the runs and the weights of some outputs.
struct FilterTaps {
  /// Zeros follow each run's weights up to `stride`, which is a multiple of this.
  static constexpr std::size_t kPadding = 8;

  TapWeights weights_of(std::size_t output) const {
    return {weights.low + output * stride,
            weights.high == nullptr ? nullptr : weights.high + output * stride, weights.shift};
  }

  std::span<const TapRun> runs;
  TapWeights weights;
  std::size_t stride = 0;
  int width = 0;  ///< The longest run.
};

}  // namespace feedline
