// VP8's arithmetic decoder. It takes most of a lossy WebP's time, and each bit depends on the last,
// so it is written for the shortest chain of instructions.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "codecs/bytes.h"

namespace feedline::webp {

/// A step from one state of a StateMachine to the next. Bits 48 to 55 hold the next bit's
/// probability, so that no load is needed for that. Bits 16 to 31 hold twice the next state's
/// index, or else an exit, and the low 16 a gain. These are too small to change a product's top
/// byte, and bit 32 keeps the rest of a product from being zero.
using Edge = std::uint64_t;

/// A probability is the chance of a zero, in 256ths.
constexpr Edge edge_to_state(Edge state, Edge probability) {
  return probability << 48U | Edge{1} << 32U | 2 * state << 16U;
}
constexpr Edge edge_to_exit(Edge exit) {
  return exit << 16U;
}

/// Trees of decisions, as a table. Values are coded as paths through them, which a processor cannot
/// predict, so they are walked by a loop whose only branch is its end.
template <int kCount>
struct StateMachine {
  static constexpr int kExits = 10;
  static constexpr int kFirstState = kExits / 2;

  /// For each state, where a zero and a one lead.
  std::array<std::array<Edge, 2>, kFirstState + kCount> edges;
  /// For each state, the sum that its edges' gains are added to.
  std::array<std::uint16_t, kFirstState + kCount> places;
};

/// Past the end of its data it reads zeros. Copy it to a local variable for a hot loop.
class BoolDecoder {
 public:
  BoolDecoder() = default;
  explicit BoolDecoder(Bytes data) : data_(data) { refill(); }

  /// False if it has needed more than its data, or if no encoder could have begun the data so.
  bool is_sound() const {
    return 8 * position_ - spare_bits_ <= 8 * data_.size() && data_[0] != 255;
  }

  [[gnu::always_inline]] bool bit(int probability = 128) {
    return bit_for(edge_to_state(0, probability));
  }

  int number(int bits) {
    int value = 0;
    while (bits-- > 0) value = 2 * value + (bit() ? 1 : 0);
    return value;
  }

  /// A flag, and then a magnitude and a sign if it is set. Otherwise 0.
  int optional_signed(int bits) {
    if (!bit()) return 0;
    const int magnitude = number(bits);
    return bit() ? -magnitude : magnitude;
  }

  /// Follows `edge` into the machine, and returns the exit that the bits lead to. With `kAdds`,
  /// the gains on the way are added to `sums`. `kHasBmi2` is for x86-64 processors with AVX2.
  template <bool kHasBmi2, bool kAdds, typename Machine>
  [[gnu::always_inline]] unsigned walk(const Machine& machine, Edge edge, std::uint16_t* sums) {
    std::uint64_t target = static_cast<std::uint32_t>(edge) >> 16U;
    do {
      if constexpr (kHasBmi2) {
        refill();
        walk_loaded_bits<kAdds>(machine, edge, target, sums);
      } else {
        edge = machine.edges[target / 2][bit_for(edge) ? 1 : 0];
        if constexpr (kAdds) sums[machine.places[target / 2]] += edge;
        target = static_cast<std::uint32_t>(edge) >> 16U;
      }
    } while (__builtin_expect(target >= Machine::kExits, !kHasBmi2));
    return target;
  }

 private:
  static constexpr std::uint64_t kOne = std::uint64_t{1} << 56U;

  [[gnu::always_inline]] bool bit_for(Edge edge) {
    // The range is normalised only now, so that counting its zeros overlaps the multiplication.
    const unsigned shift = __builtin_clzll(range_);
    // (range - 1) * probability / 256. A zero takes this much of the range, rounded up.
    const std::uint64_t cut = (range_ / kOne * edge << shift) - edge;
    if (spare_bits_ < shift) [[unlikely]] {
      refill();
    }
    spare_bits_ -= shift;
    value_ <<= shift;
    const std::uint64_t if_one = 0 - static_cast<std::uint64_t>((value_ & -kOne) > cut);
    const std::uint64_t split = cut + kOne;
    value_ -= split & -kOne & if_one;
    range_ = split + ((((range_ & -kOne) << shift) - cut - split) & if_one);
    return if_one != 0;
  }

  /// As the other loop of walk(), but it also stops when it needs a refill. It takes 0.6 of the
  /// time of what compilers make of that loop. The edge is added to the other terms, instead of
  /// being taken from the product, which leaves a chain of seven cycles from one bit to the next.
  template <bool kAdds, typename Machine>
  [[gnu::always_inline]] void walk_loaded_bits([[maybe_unused]] const Machine& machine,
                                               [[maybe_unused]] Edge& edge,
                                               [[maybe_unused]] std::uint64_t& target,
                                               [[maybe_unused]] std::uint16_t* sums) {
#ifdef __x86_64__
    std::uint64_t shift = 0;
    std::uint64_t split = 0;
    std::uint64_t product = 0;
    std::uint64_t top = 0;
    asm(R"(
      1:
        mov %[range], %[product]
        shr $56, %[product]
        lzcnt %[range], %[shift]
        imul %[edge], %[product]
        sub %[shift], %[spare]
        jb 2f
        andn %[range], %[low], %[range]
        shlx %[shift], %[value], %[value]
        shlx %[shift], %[range], %[range]
        shlx %[shift], %[product], %[product]
        andn %[value], %[low], %[top]
        mov %[low], %[split]
        sub %[edge], %[split]
        add %[edge], %[range]
        add %[edge], %[top]
        add %[product], %[split]
        sub %[product], %[range]
        andn %[split], %[low], %[edge]
        mov %[value], %[shift]
        sub %[edge], %[value]
        mov 8(%[machine], %[target], 8), %[edge]
        cmp %[product], %[top]
        cmovb %[split], %[range]
        cmovb (%[machine], %[target], 8), %[edge]
        cmovb %[shift], %[value]
      .if %c[adds]
        movzwl %c[places](%[machine], %[target]), %k[top]
        add %w[edge], (%[sums], %[top], 2)
      .endif
        mov %k[edge], %k[target]
        shr $16, %k[target]
        cmp %[exits], %k[target]
        jae 1b
        xor %k[shift], %k[shift]
      2:
        add %[shift], %[spare])"
        : [range] "+&r"(range_), [value] "+&r"(value_), [spare] "+&r"(spare_bits_),
          [edge] "+&r"(edge), [target] "+&r"(target), [shift] "=&r"(shift), [split] "=&r"(split),
          [product] "=&r"(product), [top] "=&r"(top)
        : [machine] "r"(&machine), [sums] "r"(sums), [low] "r"(kOne - 1), [adds] "i"(int{kAdds}),
          [places] "i"(offsetof(Machine, places)), [exits] "i"(Machine::kExits)
        : "cc", "memory");
#endif
  }

  [[gnu::always_inline]] void refill() {
    std::uint64_t word = 0;
    if (position_ + sizeof(word) <= data_.size()) [[likely]] {
      std::memcpy(&word, data_.data() + position_, sizeof(word));
      if (std::endian::native == std::endian::little) word = __builtin_bswap64(word);
    } else {
      word = last_word(data_, position_);
    }
    const std::uint64_t bits = spare_bits_ + 8;
    value_ |= word >> bits;
    position_ += (63 - bits) / 8;
    spare_bits_ = (bits | 56U) - 8;
  }

  [[gnu::cold, gnu::noinline]] static std::uint64_t last_word(Bytes data, std::size_t position) {
    std::uint64_t word = 0;
    for (std::size_t at = position; at < position + sizeof(word); ++at) {
      word = word << 8U | (at < data.size() ? data[at] : 0U);
    }
    return word;
  }

  Bytes data_;
  std::size_t position_ = 0;
  std::uint64_t value_ = 0;
  std::uint64_t range_ = 255 * kOne;  // Only its top byte counts.
  std::uint64_t spare_bits_ = -8;     // How many of value_'s bits are loaded, below its top byte.
};

}  // namespace feedline::webp
