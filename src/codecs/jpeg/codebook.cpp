#include "codecs/jpeg/codebook.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace feedline::jpeg {
namespace {

constexpr int kEndOfBlock = 0x00;
constexpr int kSixteenZeros = 0xf0;
constexpr int kLargestDcSize = 11;
constexpr int kLargestAcSize = 10;
/// The first symbol of a pair must not fill the block, so the last places take single symbols.
constexpr int kMostFirstAdvance = 4;

/// The table of the states that only a run past the block's end leads to.
constexpr std::array<Step, 2> kNoSteps = {};

/// As one word each: member by member, the compiler does not use vectors.
void fill_steps(Step* first, std::size_t count, Step step) {
  const auto word = std::bit_cast<std::uint64_t>(step);
  for (std::size_t at = 0; at < count; ++at) std::memcpy(first + at, &word, sizeof(word));
}

int bits_of(std::span<const Step> table) {
  return std::countr_zero(table.size());
}

}  // namespace

Step Codebook::single_step(HuffmanCode::Word word, bool is_dc, bool is_negative) {
  const int size = word.symbol % 16;
  const bool is_valid = is_dc ? size <= kLargestDcSize
                              : word.symbol == kEndOfBlock || word.symbol == kSixteenZeros ||
                                    (size >= 1 && size <= kLargestAcSize);
  if (word.length == 0 || !is_valid) return {};
  const int advance = !is_dc && word.symbol == kEndOfBlock ? kToEnd : word.symbol / 16 + 1;
  return {.bits = static_cast<std::uint8_t>(word.length + size),
          .first_advance = sizeof(State),
          .advance = static_cast<std::uint16_t>(advance * sizeof(State)),
          .first_value = 0,
          .addend = static_cast<std::uint16_t>((is_negative ? extend(0, size) : 0) -
                                               (word.code << size))};
}

void Codebook::Tables::fill_singles(std::span<Step> table, bool is_dc) const {
  const int bits = bits_of(table);
  fill_steps(table.data(), table.size(), {});
  (is_dc ? codes.dc : codes.ac).for_each_word(bits, [&](HuffmanCode::Word word) {
    const int size = word.symbol % 16;
    if (word.length + std::min(size, 1) > bits || word.length + size > Step::kMostBits) return;
    const std::size_t count = std::size_t{1} << (bits - word.length);
    Step* first = &table[word.code * count];
    fill_steps(first, count / 2, single_step(word, is_dc, true));
    fill_steps(first + count / 2, count - count / 2, single_step(word, is_dc, false));
  });
}

void Codebook::Tables::fill_pairs(std::span<Step> table, bool is_dc) const {
  fill_singles(table, is_dc);
  const int bits = bits_of(table);
  (is_dc ? codes.dc : codes.ac).for_each_word(bits, [&](HuffmanCode::Word word) {
    const Step first = single_step(word, is_dc, false);
    const int rest = bits - first.bits;
    if (first.bits == 0 || first.advance > kMostFirstAdvance * sizeof(State) || rest < 2) return;
    const int size = first.bits - word.length;
    // The seconds whose code leaves room for a sign.
    const std::size_t seconds = 2 * codes.ac.end(rest - 1);
    for (int stored = 0; stored < 1 << size; ++stored) {
      const unsigned prefix = word.code << size | stored;
      Step* pairs = &table[std::size_t{prefix} << rest];
      for (std::size_t at = 0; at < seconds; ++at) {
        const Step second = ac_single[at << kSingleBits >> rest];
        if (second.bits == 0 || first.bits + second.bits > Step::kMostBits) continue;
        pairs[at] = {.bits = static_cast<std::uint8_t>(first.bits + second.bits),
                     .first_advance = static_cast<std::uint8_t>(first.advance),
                     .advance = static_cast<std::uint16_t>(std::min<std::size_t>(
                         first.advance + second.advance, kToEnd * sizeof(State))),
                     .first_value = static_cast<std::int16_t>(extend(stored, size)),
                     .addend = static_cast<std::uint16_t>(second.addend - (prefix << second.bits))};
      }
    }
  });
}

bool Codebook::Tables::build(const HuffmanSpec& dc_spec, const HuffmanSpec& ac_spec) {
  Codes wanted;
  if (!wanted.dc.assign(dc_spec, true) || !wanted.ac.assign(ac_spec, false)) return false;
  if (wanted == codes) return true;  // Most encoders give all their files the standard's tables.
  codes = wanted;
  fill_singles(dc_single, true);
  fill_singles(ac_single, false);
  fill_pairs(dc, true);
  fill_pairs(ac, false);
  return true;
}

void Codebook::link_states(int block, int next_block) {
  const auto state_for = [](std::span<const Step> table, const State* origin, int count) {
    return State{.steps = table.data(),
                 .origin = origin,
                 .block_bytes = count >= kBlockLength ? std::uint32_t{sizeof(Block)} : 0,
                 .shift = static_cast<std::uint8_t>(64 - bits_of(table)),
                 .slot = kZigzagSlots[std::clamp(count, 1, kBlockLength) - 1]};
  };
  const Tables& tables = *tables_of_[block];
  State* states = states_[block].data();
  states[0] = state_for(tables.dc, states, 0);
  for (int count = 1; count < kBlockLength; ++count) {
    states[count] = count + kMostFirstAdvance < kBlockLength
                        ? state_for(tables.ac, &states[count], count)
                        : state_for(tables.ac_single, &states[count], count);
  }
  // An end of block writes its value of zero to the last coefficient, where it belongs.
  std::fill(states + kBlockLength, states + states_[block].size(),
            state_for(tables_of_[next_block]->dc, start(next_block), kBlockLength));
  std::fill(states + kBlockLength + 1, states + kToEnd, state_for(kNoSteps, nullptr, 0));
}

bool Codebook::build(const Frame& frame) {
  // The two chroma components nearly always share their tables, and so can the cache.
  const auto& [luma, blue, red] = frame.component;
  const bool shared =
      frame.components == 3 && blue.dc_table == red.dc_table && blue.ac_table == red.ac_table;
  const int count = shared ? 2 : frame.components;
  for (int table = 0; table < count; ++table) {
    const Component& component = frame.component[table];
    if (!tables_[table].build(frame.tables.dc[component.dc_table],
                              frame.tables.ac[component.ac_table])) {
      return false;
    }
  }
  const int blocks = frame.mcu_blocks();
  for (int block = 0; block < blocks; ++block) {
    tables_of_[block] = &tables_[std::min(frame.component_of(block), count - 1)];
  }
  for (int block = 0; block < blocks; ++block) link_states(block, (block + 1) % blocks);
  return true;
}

Step Codebook::long_step(const State* state, std::uint64_t window) const {
  for (const Tables& tables : tables_) {
    const bool is_dc = state->steps == tables.dc.data();
    if (!is_dc && state->steps != tables.ac.data() && state->steps != tables.ac_single.data()) {
      continue;
    }
    const HuffmanCode::Word word = (is_dc ? tables.codes.dc : tables.codes.ac).find(window);
    return single_step(word, is_dc, window << word.length >> 63U == 0);
  }
  return {};
}

}  // namespace feedline::jpeg
