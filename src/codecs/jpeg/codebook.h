// A sequential scan's decoder, as a state machine with no branches. A state is a place in an MCU,
// and names a lookup table. The next bits select a step from that table, which takes one symbol or
// two and leads to the next state. The end of a block is a state like any other.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "codecs/jpeg/block.h"
#include "codecs/jpeg/huffman.h"

namespace feedline::jpeg {

/// One symbol with its value, or two. Of the last, only the code and the sign need be within the
/// lookup: its value is all the step's bits, taken as one number, plus a constant.
struct alignas(8) Step {
  /// Three steps of this length fit the 56 bits that a refill guarantees.
  static constexpr int kMostBits = 18;

  std::uint8_t bits;  ///< Zero if the lookup cannot tell. Codebook::long_step() then can.
  /// The distances, in bytes, to the states after the first symbol and after the last. A single
  /// symbol is preceded by a zero for the next coefficient.
  std::uint8_t first_advance;
  std::uint16_t advance;
  std::int16_t first_value;
  std::uint16_t addend;

  std::int16_t last_value(std::uint64_t window) const {
    return static_cast<std::int16_t>((window >> (-unsigned{bits} % 64U)) + addend);
  }
};

struct State {
  const Step* steps;
  const State* origin;  ///< Of the next step's distances: this state, or the next block's first.
  std::uint32_t block_bytes;  ///< The size of a Block if one ends here, or else zero.
  std::uint8_t shift;         ///< From a window to its step.
  std::uint8_t slot;          ///< Of the coefficient that leads here.

  const Step& step(std::uint64_t window) const { return steps[window >> shift]; }
  const State* after(std::size_t advance) const {
    return reinterpret_cast<const State*>(reinterpret_cast<const std::byte*>(this) + advance);
  }
};

/// The state machine for one frame's tables.
class Codebook {
 public:
  /// A code of 16 bits and a DC difference of 11.
  static constexpr int kMostLongBits = 27;
  /// The advance of an end of block. No run of zeros reaches as far.
  static constexpr int kToEnd = kBlockLength + 16;
  /// A block's states go by the count of its coefficients that are accounted for.
  static constexpr int kStatesPerBlock = kToEnd + kBlockLength;

  struct Codes {
    HuffmanCode dc;
    HuffmanCode ac;

    bool operator==(const Codes&) const = default;
  };

  /// It has no bits if no encoder writes this word.
  static Step single_step(HuffmanCode::Word word, bool is_dc, bool is_negative);

  Codebook() = default;
  Codebook(const Codebook&) = delete;
  Codebook& operator=(const Codebook&) = delete;
  ~Codebook() = default;

  /// False if a table is invalid.
  bool build(const Frame& frame);

  /// The state at the start of one of the MCU's blocks.
  const State* start(int block = 0) const { return states_[block].data(); }

  /// Blocks with the same number have the same codes.
  std::uint32_t tables_of(int block) const { return tables_of_[block] - tables_.data(); }
  const Codes& codes(int block) const { return tables_of_[block]->codes; }

  /// The step for a symbol that is too long for the lookup. It has no bits if no encoder would have
  /// written what the window holds, or what led to this state.
  [[gnu::cold]] Step long_step(const State* state, std::uint64_t window) const;

  /// At the start of a block, which must be valid.
  int dc_difference(int block, std::uint64_t window) const {
    Step step = tables_of_[block]->dc_single[window >> (64 - kSingleBits)];
    if (step.bits == 0) step = long_step(start(block), window);
    return step.last_value(window);
  }

 private:
  static constexpr int kDcBits = 9;
  static constexpr int kAcBits = 11;
  static constexpr int kSingleBits = 9;

  template <int kBits>
  using Table = std::array<Step, std::size_t{1} << kBits>;

  struct Tables {
    Codes codes;
    Table<kDcBits> dc;
    Table<kAcBits> ac;
    Table<kSingleBits> dc_single;
    Table<kSingleBits> ac_single;  ///< For a block's last coefficients, where it may end unmarked.

    bool build(const HuffmanSpec& dc_spec, const HuffmanSpec& ac_spec);
    void fill_singles(std::span<Step> table, bool is_dc) const;
    void fill_pairs(std::span<Step> table, bool is_dc) const;
  };

  void link_states(int block, int next_block);

  std::array<Tables, kMaxComponents> tables_ = {};
  std::array<const Tables*, kMaxMcuBlocks> tables_of_ = {};
  std::array<std::array<State, kStatesPerBlock>, kMaxMcuBlocks> states_ = {};
};

}  // namespace feedline::jpeg
