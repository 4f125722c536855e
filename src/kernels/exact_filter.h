// The two passes of the ExactResizer. Each rounds its results to levels.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/planes.h"
#include "core/scratch.h"
#include "feedline/view.h"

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
  struct Run {
    int first;  ///< Counted from `begin`.
    int count;
  };

  /// For `count` outputs from number `first` on.
  void compute(const Axis& axis, int first, int count);
  /// Zeros follow the run's, up to `width`.
  const std::int32_t* weights_of(std::size_t run) const { return &weights[run * stride]; }

  bool is_identity = false;  ///< Then there are no runs.
  int begin = 0;             ///< With `end`, the input samples that some run reads.
  int end = 0;
  int width = 0;  ///< The longest run.
  int shift = 0;  ///< The weights' fractional bits.
  std::size_t stride = 0;
  std::vector<Run> runs;
  std::vector<std::int32_t> weights;
  std::vector<double> unrounded;
};

/// Filters rows along their length.
class ExactRowFilter {
 public:
  /// Four neighbouring outputs, a quad, find four taps each within the same 16 bytes, unless the
  /// scale is above 4. Each output is then a dot product over its own run.
  struct Table {
    const ExactTaps* taps;
    bool has_quads;
    const std::int32_t* starts;    ///< [quad].
    const std::uint8_t* shuffles;  ///< [quad][16]: each output's first tap, as a 32-bit lane.
    const std::int32_t* weights;   ///< [pair of quads][tap][8].
  };

  /// `taps` must outlive the filtering.
  void prepare(const ExactTaps& taps);
  /// Each line needs kLineSlack to spare, and those of `input` the taps' width besides.
  void apply(Planes<const std::uint8_t> input, Planes<std::uint8_t> output) const;

 private:
  Table table_ = {};
  Scratch<std::int32_t> starts_;
  Scratch<std::uint8_t> shuffles_;
  Scratch<std::int32_t> weights_;
};

/// The weighted sum of some rows, whose channels are `stride` apart. Each line needs kLineSlack to
/// spare.
void blend_rows_exactly(std::span<const std::uint8_t* const> rows, std::ptrdiff_t stride,
                        const std::int32_t* weights, int shift, std::size_t count,
                        Planes<std::uint8_t> output);

}  // namespace feedline
