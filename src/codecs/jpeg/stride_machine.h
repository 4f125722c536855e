// A state machine like the Codebook's, for a walk that needs no values. Its tables are small enough
// for a longer lookup, and a stride passes as many symbols as that can tell.
#pragma once

#include <array>
#include <cstdint>

#include "codecs/jpeg/codebook.h"

namespace feedline::jpeg {

struct alignas(2) Stride {
  std::uint8_t bits;  ///< At most Step::kMostBits. If the lookup cannot tell, both are zero.
  std::uint8_t advance;
};

class StrideMachine {
 public:
  /// The state at the start of an MCU.
  static constexpr std::uint32_t kStart = 0;

  /// Borrows `codebook`.
  void build(const Frame& frame, const Codebook& codebook);

  Stride stride(std::size_t state, std::uint64_t window) const {
    return strides_[tables_[state] + (window >> shifts_[state])];
  }
  /// For a symbol that is too long for the lookup. It has no bits if the symbol is invalid.
  [[gnu::cold]] Stride long_stride(std::size_t state, std::uint64_t window) const;

  std::size_t after(std::size_t state, Stride stride) const {
    return origins_[state] + stride.advance;
  }
  /// 2^32 if a block ends on reaching this state, and otherwise zero.
  std::uint64_t block_end(std::size_t state) const { return block_ends_[state]; }

 private:
  static constexpr int kAcBits = 12;
  static constexpr int kDcBits = 10;
  static constexpr int kSingleBits = 8;
  /// Of a stride over several symbols, which must not pass the block's end.
  static constexpr int kMostAdvance = 10;
  static constexpr int kStates = kMaxMcuBlocks * Codebook::kStatesPerBlock;

  // The tables of a component, from its first stride on. The table that continues a stride with n
  // bits is at 2^n. The first of those has no strides at all.
  static constexpr std::uint32_t kAc = 1U << kAcBits;
  static constexpr std::uint32_t kDc = 2 * kAc;
  static constexpr std::uint32_t kSingle = kDc + (1U << kDcBits);
  static constexpr std::uint32_t kStridesPerComponent = kSingle + (1U << kSingleBits);

  static void build_tables(const Codebook::Codes& codes, Stride* strides);
  void link_states(int block, int next_block, std::uint32_t tables, std::uint32_t next_tables);

  const Codebook* codebook_ = nullptr;
  std::array<Codebook::Codes, kMaxComponents> codes_ = {};  // That strides_ were built for.
  std::array<std::size_t, kStates> tables_ = {};
  std::array<std::size_t, kStates> origins_ = {};
  std::array<std::uint64_t, kStates> block_ends_ = {};
  std::array<std::uint8_t, kStates> shifts_ = {};
  std::array<Stride, std::size_t{kMaxComponents}* kStridesPerComponent> strides_ = {};
};

}  // namespace feedline::jpeg
