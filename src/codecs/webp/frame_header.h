#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "codecs/webp/bool_decoder.h"
#include "codecs/webp/tables.h"
#include "feedline/view.h"

namespace feedline::webp {

/// What a block's first coefficient and its others are multiplied by.
struct QuantizerSteps {
  std::int16_t dc = 0;
  std::int16_t ac = 0;
};

/// The loop filter's thresholds.
struct FilterLimits {
  std::uint8_t edge = 0;  ///< Between a macroblock's own blocks. Zero turns the filter off.
  std::uint8_t interior = 0;
  std::uint8_t high_variance = 0;
};

/// The settings that a macroblock picks one of.
struct Segment {
  QuantizerSteps luma;
  QuantizerSteps luma_dcs;  ///< For the block that holds the 16 luma blocks' first coefficients.
  QuantizerSteps chroma;
  /// For a macroblock that is predicted whole, and for one that is predicted by blocks.
  std::array<FilterLimits, 2> filters;
};

struct FrameHeader {
  Size size;
  std::array<Segment, 4> segments;
  std::optional<std::array<std::uint8_t, 3>> segment_probabilities;
  std::optional<std::uint8_t> skip_probability;
  TokenProbabilities token_probabilities = kDefaultTokenProbabilities;

  BoolDecoder modes;  ///< At the first macroblock's.
  /// Rows of macroblocks take the first `token_partitions` of these in turn.
  std::array<BoolDecoder, 8> tokens;
  int token_partitions = 1;
};

/// Borrows `frame`, the content of a "VP8 " chunk. Gives nothing for a header that is damaged, or
/// that asks for the seldom used simple loop filter.
std::optional<FrameHeader> read_frame_header(Bytes frame);

}  // namespace feedline::webp
