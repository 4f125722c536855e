#include "codecs/jpeg/stride_machine.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace feedline::jpeg {
namespace {

/// A Stride as one number, so that the compiler fills tables with vectors.
using PackedStride = std::uint16_t;

Stride as_stride(Step step) {
  return {step.bits, static_cast<std::uint8_t>(step.advance / sizeof(State))};
}

/// Fills a table with one symbol each, followed by what `rest_after` gives for the bits left over.
template <typename RestAfter>
void fill_strides(Stride* table, int bits, const HuffmanCode& code, bool is_dc, int most_size,
                  RestAfter rest_after) {
  std::fill_n(table, 1U << bits, Stride{});
  code.for_each_word(bits, [&](HuffmanCode::Word word) {
    const Stride first = as_stride(Codebook::single_step(word, is_dc, false));
    if (first.bits - word.length > most_size || first.bits > Step::kMostBits) return;
    const std::size_t count = std::size_t{1} << (bits - word.length);
    Stride* strides = table + word.code * count;
    std::fill_n(strides, count, first);
    if (first.bits != 0 && first.bits < bits)
      rest_after(std::span(strides, count), bits - first.bits);
  });
}

}  // namespace

void StrideMachine::build_tables(const Codebook::Codes& codes, Stride* strides) {
  const auto go_on = [&](std::span<Stride> firsts, int rest) {
    const std::uint8_t room = std::max(kMostAdvance - firsts[0].advance, 0);
    const Stride* rests = strides + (1U << rest);
    const std::size_t count = std::size_t{1} << rest;
    if (firsts[0].advance > kMostAdvance) return;
    const auto first = std::bit_cast<PackedStride>(firsts[0]);
    for (std::size_t at = 0; at < count; ++at) {
      const auto more = std::bit_cast<PackedStride>(rests[at]);
      const std::uint16_t advance = more >> 8U;
      // An end of block must be read before the block is full.
      const bool fits =
          advance <= room || static_cast<std::uint16_t>(advance - Codebook::kToEnd) < room;
      const PackedStride both = first + (fits ? more : 0);
      std::memcpy(&firsts[at], &both, sizeof(both));
    }
    for (std::size_t done = count; done < firsts.size(); done *= 2) {
      std::copy_n(firsts.begin(), done, firsts.begin() + done);
    }
  };
  constexpr int kAnySize = 16;
  for (int bits = 1; bits < kAcBits; ++bits) {
    fill_strides(strides + (1U << bits), bits, codes.ac, false, Step::kMostBits - kAcBits, go_on);
  }
  fill_strides(strides + kAc, kAcBits, codes.ac, false, kAnySize, go_on);
  fill_strides(strides + kDc, kDcBits, codes.dc, true, kAnySize, go_on);
  fill_strides(strides + kSingle, kSingleBits, codes.ac, false, kAnySize, [](auto, int) {});
}

void StrideMachine::link_states(int block, int next_block, std::uint32_t tables,
                                std::uint32_t next_tables) {
  const int first = block * Codebook::kStatesPerBlock;
  const auto link = [&](int begin, int end, std::uint32_t table, int bits) {
    std::fill(&tables_[first] + begin, &tables_[first] + end, table);
    std::fill(&shifts_[first] + begin, &shifts_[first] + end, 64 - bits);
  };
  link(0, 1, tables + kDc, kDcBits);
  link(1, kBlockLength, tables + kAc, kAcBits);
  link(kBlockLength - kMostAdvance + 1, kBlockLength, tables + kSingle, kSingleBits);
  link(kBlockLength, Codebook::kStatesPerBlock, next_tables + kDc, kDcBits);
  link(kBlockLength + 1, Codebook::kToEnd, 0, 1);
  for (int count = 0; count < Codebook::kStatesPerBlock; ++count) {
    const bool ends = count == kBlockLength || count >= Codebook::kToEnd;
    origins_[first + count] = ends ? next_block * Codebook::kStatesPerBlock : first + count;
    block_ends_[first + count] = ends ? std::uint64_t{1} << 32U : 0;
  }
}

void StrideMachine::build(const Frame& frame, const Codebook& codebook) {
  codebook_ = &codebook;
  const int blocks = frame.mcu_blocks();
  const auto tables_of = [&](int block) {
    return codebook.tables_of(block) * kStridesPerComponent;
  };
  for (int block = 0; block < blocks; ++block) {
    if (Codebook::Codes& codes = codes_[codebook.tables_of(block)];
        codes != codebook.codes(block)) {
      codes = codebook.codes(block);
      build_tables(codes, &strides_[tables_of(block)]);
    }
    const int next = (block + 1) % blocks;
    link_states(block, next, tables_of(block), tables_of(next));
  }
}

Stride StrideMachine::long_stride(std::size_t state, std::uint64_t window) const {
  const State* same = codebook_->start(static_cast<int>(state / Codebook::kStatesPerBlock)) +
                      state % Codebook::kStatesPerBlock;
  return as_stride(codebook_->long_step(same, window));
}

}  // namespace feedline::jpeg
