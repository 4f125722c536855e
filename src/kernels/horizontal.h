#pragma once

#include <cstdint>

#include "core/planes.h"
#include "core/scratch.h"
#include "kernels/taps.h"

namespace feedline {

/// Taps, laid out for the vector code that filters a line.
///
/// Gathered form, for scales up to about 4.6: four neighbouring outputs (a quad) find a pair of
/// taps each within the same 16 bytes. One shuffle gathers those, and one multiply-add weighs them.
/// The next pair needs the same shuffle, two bytes further on.
///
/// Dotted form, for larger scales: each output is a dot product over its own long run.
struct HorizontalTable {
  static constexpr int kQuad = 4;
  /// Outputs per step. Its quads are stored in the order 0, 2, 1, 3, which narrowing two 256-bit
  /// vectors into one undoes.
  static constexpr int kGroup = 16;

  bool gathered = false;
  int outputs = 0;
  int taps = 0;  ///< Per output, padded with zero weights.
  int shift = 0;
  const std::int32_t* starts = nullptr;    ///< [group][quad], or [output].
  const std::uint8_t* shuffles = nullptr;  ///< [group][quad][16].
  const std::int16_t* weights = nullptr;   ///< [group][pair][quad][8], or [output][tap].
};

/// Filters rows along their length. Results are rounded to 8-bit levels, as Pillow's are, but stay
/// 16 bits wide for the vertical filter's multiply-add.
class HorizontalFilter {
 public:
  void prepare(const Taps& taps);

  /// How far past its last sample a line of input may be read.
  std::size_t overread() const { return kLineSlack + table_.taps; }

  void apply(Planes<const std::uint8_t> input, Planes<std::int16_t> output) const;

 private:
  bool lay_out_gathered(const Taps& taps);
  void lay_out_dotted(const Taps& taps);

  HorizontalTable table_;
  Scratch<std::int32_t> starts_;
  Scratch<std::uint8_t> shuffles_;
  Scratch<std::int16_t> weights_;
};

}  // namespace feedline
