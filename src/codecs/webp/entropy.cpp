#include "codecs/webp/entropy.h"

#include <algorithm>
#include <cstring>

#include "kernels/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codecs/webp/entropy.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#ifndef FEEDLINE_CODECS_WEBP_ENTROPY_ONCE
#define FEEDLINE_CODECS_WEBP_ENTROPY_ONCE
namespace feedline::webp {
namespace {

enum BlockType : std::uint8_t { kLumaWithoutDc, kLumaDcs, kChroma, kLumaWithDc };

constexpr int kModeBranches = 9;

struct ModeMachine {
  using States = StateMachine<kBlockModeProbabilities.size()>;

  /// By the mode above, and the one to the left.
  std::array<std::array<Edge, kBlockModes>, kBlockModes> starts;
  /// The exit is the mode.
  States states;
};

constexpr ModeMachine kModeMachine = [] {
  // Above zero, another branch. Otherwise, minus the mode.
  constexpr int kTree[kModeBranches][2] = {{0, 1},   {-1, 2}, {-2, 3}, {4, 6},  {-3, 5},
                                           {-4, -5}, {-6, 7}, {-7, 8}, {-8, -9}};
  ModeMachine machine = {};
  for (int context = 0; context < kBlockModes * kBlockModes; ++context) {
    const int root = context * kModeBranches;
    const int first = ModeMachine::States::kFirstState + root;
    const auto to_branch = [=](int branch) {
      return edge_to_state(first + branch, kBlockModeProbabilities[root + branch]);
    };
    machine.starts[context / kBlockModes][context % kBlockModes] = to_branch(0);
    for (int branch = 0; branch < kModeBranches; ++branch) {
      for (int bit = 0; bit < 2; ++bit) {
        const int next = kTree[branch][bit];
        machine.states.edges[first + branch][bit] =
            next > 0 ? to_branch(next) : edge_to_exit(-next);
      }
    }
  }
  return machine;
}();

}  // namespace
}  // namespace feedline::webp
#endif

// There are no vectors here, but the AVX2 build has quicker shifts and bit counts.
HWY_BEFORE_NAMESPACE();
namespace feedline::webp::HWY_NAMESPACE {

constexpr bool kHasBmi2 = HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX2;

HWY_INLINE BlockMode read_block_mode(BoolDecoder& bits, BlockMode above, BlockMode left) {
  const Edge start = kModeMachine.starts[static_cast<int>(above)][static_cast<int>(left)];
  return static_cast<BlockMode>(bits.walk<kHasBmi2, false>(kModeMachine.states, start, nullptr));
}

HWY_INLINE BlockMode read_luma_mode(BoolDecoder& bits) {
  if (bits.bit(156)) return bits.bit(128) ? BlockMode::kTrueMotion : BlockMode::kHorizontal;
  return bits.bit(163) ? BlockMode::kVertical : BlockMode::kMean;
}

HWY_INLINE BlockMode read_chroma_mode(BoolDecoder& bits) {
  if (!bits.bit(142)) return BlockMode::kMean;
  if (!bits.bit(114)) return BlockMode::kVertical;
  return bits.bit(183) ? BlockMode::kTrueMotion : BlockMode::kHorizontal;
}

void read_mode_row(FrameHeader& header, std::span<EntropyContext> above,
                   std::span<Macroblock> row) {
  BoolDecoder bits = header.modes;
  std::array<BlockMode, 4> left = {};
  for (std::size_t column = 0; column < row.size(); ++column) {
    Macroblock& macroblock = row[column];
    std::array<BlockMode, 4>& up = above[column].modes;
    macroblock.segment = 0;
    if (const auto& probabilities = header.segment_probabilities) {
      const int high = bits.bit((*probabilities)[0]) ? 1 : 0;
      macroblock.segment = 2 * high + (bits.bit((*probabilities)[1 + high]) ? 1 : 0);
    }
    macroblock.is_skipped = header.skip_probability && bits.bit(*header.skip_probability);
    macroblock.is_split = !bits.bit(145);
    if (macroblock.is_split) {
      for (int y = 0; y < 4; ++y) {
        BlockMode mode = left[y];
        HWY_UNROLL(4)
        for (int x = 0; x < 4; ++x) {
          macroblock.luma_modes[4 * y + x] = up[x] = mode = read_block_mode(bits, up[x], mode);
        }
        left[y] = mode;
      }
    } else {
      const BlockMode mode = read_luma_mode(bits);
      macroblock.luma_modes.fill(mode);
      up.fill(mode);
      left.fill(mode);
    }
    macroblock.chroma_mode = read_chroma_mode(bits);
  }
  header.modes = bits;
}

/// Reads a square of blocks, and says whether any has tokens.
template <int kSide>
HWY_INLINE unsigned read_square(BoolDecoder& bits, const TokenMachine& machine, BlockType type,
                                std::uint8_t* above, std::uint8_t* left, std::uint16_t* blocks) {
  const Edge* starts = machine.starts[type].data();
  unsigned any = 0;
  for (int y = 0; y < kSide; ++y) {
    unsigned has_tokens = left[y];
    HWY_UNROLL(4)
    for (int x = 0; x < kSide; ++x) {
      has_tokens =
          bits.walk<kHasBmi2, true>(machine.states, starts[above[x] + has_tokens], blocks++);
      above[x] = has_tokens;
      any |= has_tokens;
    }
    left[y] = has_tokens;
  }
  return any;
}

void read_tokens(BoolDecoder& partition, const TokenMachine& machine, std::uint8_t* above,
                 std::uint8_t* left, Macroblock& macroblock, Coefficients& into) {
  const hwy::HWY_NAMESPACE::CappedTag<std::uint16_t, 16> d;
  std::uint16_t* blocks = into.values.data();
  HWY_UNROLL(32)
  for (std::size_t at = 0; at < into.values.size(); at += Lanes(d)) Store(Zero(d), d, blocks + at);

  BoolDecoder bits = partition;
  if (!macroblock.is_split) {
    read_square<1>(bits, machine, kLumaDcs, above + 8, left + 8, blocks + kLumaDcsBlock);
  }
  const BlockType luma = macroblock.is_split ? kLumaWithDc : kLumaWithoutDc;
  unsigned any = read_square<4>(bits, machine, luma, above, left, blocks);
  for (int plane = 0; plane < 2; ++plane) {
    any |= read_square<2>(bits, machine, kChroma, above + 4 + 2 * plane, left + 4 + 2 * plane,
                          blocks + kFirstChromaBlock + 4 * plane);
  }
  macroblock.has_residue = any != 0;
  partition = bits;
}

}  // namespace feedline::webp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline::webp {

HWY_EXPORT(read_mode_row);
HWY_EXPORT(read_tokens);

namespace {

/// Lays out the states that read one coefficient of one type of block.
class CoefficientStates {
 public:
  CoefficientStates(const TokenProbabilities& probabilities, int type, int index)
      : first_(TokenMachine::States::kFirstState +
               (type * 16 + index) * TokenMachine::kStatesPerCoefficient),
        index_(index) {
    constexpr std::array kBandOf = {0, 1, 2, 3, 6, 4, 5, 6, 6, 6, 6, 6, 6, 6, 6, 7, 0};
    tree_ = &probabilities[(type * kBands + kBandOf[index]) * kTokenContexts * kTokenBranches];
  }

  /// Branch 0 asks whether the block goes on, and branch 1 whether the coefficient is not zero.
  Edge to_branch(int context, int branch) const {
    if (index_ == 16) return edge_to_exit(1);
    const int state = context * kTokenBranches + branch;
    return to_state(state, tree_[state]);
  }

  /// `end` is where an end of block here leads.
  void write(TokenMachine& machine, const CoefficientStates& next, Edge end) const {
    constexpr std::array kZigzag = {0, 1, 4, 8, 5, 2, 3, 6, 9, 12, 13, 10, 7, 11, 14, 15};
    const std::uint16_t place = kZigzag[index_] * Coefficients::kStride;
    std::fill_n(&machine.states.places[first_], TokenMachine::kStatesPerCoefficient, place);
    std::array<Edge, 2>* state = &machine.states.edges[first_];
    const auto add = [&](Edge if_zero, Edge if_one, int gain) {
      *state++ = {if_zero, if_one + gain};
    };

    // The sign has a state for ones and another for larger magnitudes, since those are contexts.
    constexpr int kFirstSign = kTokenContexts * kTokenBranches;
    const Edge sign_of_one = to_state(kFirstSign, 128);
    const Edge sign = to_state(kFirstSign + 1, 128);
    const auto to_extra = [&](int bit) { return to_state(kFirstSign + 2 + bit, kExtraBits[bit]); };
    const auto to_large = [&](int token) { return to_extra(kFirstExtraBit[token]); };

    for (int context = 0; context < kTokenContexts; ++context) {
      const auto branch = [&](int number) { return to_branch(context, number); };
      // A gain is the difference between the least magnitudes on a branch's two sides.
      add(end, branch(1), 0);
      add(next.to_branch(0, 1), branch(2), 1);
      add(sign_of_one, branch(3), 2 - 1);
      add(branch(4), branch(6), 5 - 2);
      add(sign, branch(5), 3 - 2);
      add(sign, sign, 4 - 3);
      add(branch(7), branch(8), 11 - 5);
      add(to_large(0), to_large(1), 7 - 5);
      add(branch(9), branch(10), 35 - 11);
      add(to_large(2), to_large(3), 19 - 11);
      add(to_large(4), to_large(5), 67 - 35);
    }
    for (const int context : {1, 2}) {
      add(next.to_branch(context, 0), next.to_branch(context, 0), 0x8000);
    }
    HWY_UNROLL(6)
    for (int token = 0; token < 6; ++token) {
      const int last = kFirstExtraBit[token + 1] - 1;
      HWY_UNROLL(11)
      for (int bit = kFirstExtraBit[token]; bit < last; ++bit) {
        add(to_extra(bit + 1), to_extra(bit + 1), 1 << (last - bit));
      }
      add(sign, sign, 1);
    }
  }

 private:
  /// The probabilities of the large tokens' extra bits, and where each token's begin.
  static constexpr std::array<std::uint8_t, 26> kExtraBits = {
      159, 165, 145, 173, 148, 140, 176, 155, 140, 135, 180, 157, 141,
      134, 130, 254, 254, 243, 230, 196, 177, 153, 140, 133, 130, 129};
  static constexpr std::array kFirstExtraBit = {0, 1, 3, 6, 10, 15, 26};

  Edge to_state(int state, int probability) const {
    return edge_to_state(first_ + state, probability);
  }

  int first_;
  int index_;
  const std::uint8_t* tree_;
};

}  // namespace

TokenMachine::TokenMachine(const TokenProbabilities& probabilities) {
  for (int type = 0; type < kBlockTypes; ++type) {
    const int first = type == kLumaWithoutDc ? 1 : 0;
    for (int context = 0; context < kTokenContexts; ++context) {
      starts[type][context] = CoefficientStates(probabilities, type, first).to_branch(context, 0);
    }
    for (int index = first; index < 16; ++index) {
      CoefficientStates(probabilities, type, index)
          .write(*this, CoefficientStates(probabilities, type, index + 1),
                 edge_to_exit(index == first ? 0 : 1));
    }
  }
}

void read_modes(FrameHeader& header, std::span<EntropyContext> above, std::span<Macroblock> row) {
  HWY_DYNAMIC_DISPATCH(read_mode_row)(header, above, row);
}

void read_coefficients(BoolDecoder& bits, const TokenMachine& machine, EntropyContext& above,
                       EntropyContext& left, Macroblock& macroblock, Coefficients& into) {
  if (!macroblock.is_skipped) {
    return HWY_DYNAMIC_DISPATCH(read_tokens)(bits, machine, above.has_tokens.data(),
                                             left.has_tokens.data(), macroblock, into);
  }
  // A split macroblock has no block of luma DCs, and passes its neighbours' context on.
  const int cleared = macroblock.is_split ? 8 : 9;
  std::fill_n(above.has_tokens.begin(), cleared, 0);
  std::fill_n(left.has_tokens.begin(), cleared, 0);
  macroblock.has_residue = false;
}

}  // namespace feedline::webp
#endif
