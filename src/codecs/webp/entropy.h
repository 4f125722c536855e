// Reads the macroblocks' modes and coefficients.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "codecs/webp/frame_header.h"
#include "codecs/webp/macroblock.h"

namespace feedline::webp {

/// What the coding of a macroblock takes from its neighbour above, or from the one to its left:
/// facts about the blocks along their shared side.
struct EntropyContext {
  std::array<BlockMode, 4> modes = {};
  /// Whether each has tokens: four of luma, two of each chroma, and the luma DCs.
  std::array<std::uint8_t, 9> has_tokens = {};
};

/// A frame's tokens as a state machine, with a state for each bit that a block may need next.
struct TokenMachine {
  /// The token tree in each context, two signs, and the extra bits of the six large tokens.
  static constexpr int kStatesPerCoefficient = kTokenContexts * kTokenBranches + 2 + 26;
  using States = StateMachine<kBlockTypes * 16 * kStatesPerCoefficient>;

  explicit TokenMachine(const TokenProbabilities& probabilities);

  /// By block type and context.
  std::array<std::array<Edge, kTokenContexts>, kBlockTypes> starts;
  /// The gains add up to Coefficients::values. The exit is 1 if the block has tokens, or else 0.
  States states;
};

/// Reads the next row's modes from `header.modes`. The spans have an element for each column.
void read_modes(FrameHeader& header, std::span<EntropyContext> above, std::span<Macroblock> row);

/// Sets `has_residue`. `into` is left as it was if the macroblock is skipped.
void read_coefficients(BoolDecoder& bits, const TokenMachine& machine, EntropyContext& above,
                       EntropyContext& left, Macroblock& macroblock, Coefficients& into);

}  // namespace feedline::webp
