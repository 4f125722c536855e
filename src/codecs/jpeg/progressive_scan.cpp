// The entropy decoders of the three kinds of progressive scan. Beside the wanted blocks they only
// find their way, for which a refinement needs to know no more than which coefficients are not
// zero.
#include "codecs/jpeg/progressive_scan.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "codecs/jpeg/huffman.h"
#include "kernels/simd.h"

// Nothing here is a vector, but each target brings its instructions to shift and count bits.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codecs/jpeg/progressive_scan.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedline::jpeg::HWY_NAMESPACE {

constexpr unsigned kLookupBits = 10;
constexpr unsigned kPositionBits = 31;
constexpr unsigned kPredictorBits = 11;
constexpr int kPredictorBias = 1 << (kPredictorBits - 1);

/// The next lookup uses what is left of the last window, and so need not wait for the load.
class BitReader {
 public:
  static constexpr unsigned kMostSkip = 57 - kLookupBits;

  BitReader(const std::uint8_t* data, std::uint64_t bit)
      : data_(data), bit_(bit), window_(bits_at(data, bit)), top_(window_) {}

  std::uint64_t bit() const { return bit_; }
  std::uint64_t window() const { return window_; }
  std::size_t lookup() const { return top_ >> (64 - kLookupBits); }
  /// The last `count` of the next `bits` bits.
  HWY_INLINE std::uint64_t peek(unsigned bits, unsigned count) const {
    return window_ >> 1U >> (63 - bits) & ((std::uint64_t{1} << count) - 1);
  }
  HWY_INLINE void skip(unsigned bits) {
    top_ = window_ << bits;
    bit_ += bits;
    window_ = bits_at(data_, bit_);
  }

 private:
  const std::uint8_t* data_;
  std::uint64_t bit_;
  std::uint64_t window_;
  std::uint64_t top_;
};

struct alignas(4) Symbol {
  std::uint8_t bits;     ///< Of its code and what follows that. Zero if it is invalid.
  std::uint8_t size;     ///< Of what follows.
  std::uint8_t advance;  ///< Its run of zeros, plus one. Zero for an end of band.
  std::uint8_t is_nonzero;
};

class SymbolTable {
 public:
  bool build(const Scan& scan, const HuffmanSpec& spec) {
    is_dc_ = scan.first == 0;
    // No value may pass 15 bits, since libjpeg would let it wrap round.
    largest_size_ = scan.refines ? 1 : 14 - scan.low_bit;
    if (!code_.assign(spec, is_dc_)) return false;
    Symbol* next = symbols_.data();
    code_.for_each_word(kLookupBits, [&](HuffmanCode::Word word) {
      next = std::fill_n(next, 1U << (kLookupBits - word.length), symbol_for(word));
    });
    std::fill(next, symbols_.data() + symbols_.size(), Symbol{});
    return true;
  }

  HWY_INLINE const Symbol& next(const BitReader& reader) {
    const Symbol& symbol = symbols_[reader.lookup()];
    return HWY_LIKELY(symbol.bits != 0) ? symbol : find_long(reader.window());
  }

 private:
  Symbol symbol_for(HuffmanCode::Word word) const {
    const int run = word.symbol / 16;
    const int size = word.symbol % 16;
    if (word.length == 0 || size > largest_size_) return {};
    const bool is_end = !is_dc_ && size == 0 && run < 15;
    const int following = is_end ? run : size;
    return {static_cast<std::uint8_t>(word.length + following),
            static_cast<std::uint8_t>(following), static_cast<std::uint8_t>(is_end ? 0 : run + 1),
            static_cast<std::uint8_t>(size != 0)};
  }

  HWY_NOINLINE const Symbol& find_long(std::uint64_t window) {
    return long_symbol_ = symbol_for(code_.find(window));
  }

  std::array<Symbol, 1U << kLookupBits> symbols_;
  Symbol long_symbol_;
  HuffmanCode code_;
  bool is_dc_;
  int largest_size_;
};

/// For each byte, the places of its bits that are set, one to a byte.
constexpr std::array<std::uint64_t, 256> kSetBits = [] {
  std::array<std::uint64_t, 256> places = {};
  for (unsigned byte = 0; byte < places.size(); ++byte) {
    for (unsigned bit = 8; bit-- > 0;) {
      if ((byte >> bit) % 2 == 1) places.at(byte) = places.at(byte) << 8U | bit;
    }
  }
  return places;
}();

/// Writes the places of the bits that are set, and returns their number.
HWY_INLINE std::size_t list_set_bits(std::uint64_t mask, std::uint8_t* places) {
  std::size_t count = 0;
#pragma GCC unroll 8
  for (unsigned byte = 0; byte < 8; ++byte) {
    const auto bits = static_cast<std::uint8_t>(mask >> (8 * byte));
    const std::uint64_t eight = kSetBits[bits] + std::uint64_t{0x0808080808080808} * byte;
    std::memcpy(places + count, &eight, sizeof(eight));
    count += __builtin_popcount(bits);
  }
  return count;
}

class ScanDecoder {
 public:
  ScanDecoder(const Scan& scan, const Bitstream& stream, const Coefficients& into)
      : scan_(scan), stream_(stream), into_(into), frame_(*into.frame) {
    const Size per_mcu = scan.units_per_mcu;
    const auto units = [](int mcus, int each, int most) { return std::min(mcus * each, most); };
    top_ = units(into.mcus.top, per_mcu.height, scan.units.height);
    bottom_ = units(into.mcus.top + into.mcus.height, per_mcu.height, scan.units.height);
    left_ = units(into.mcus.left, per_mcu.width, scan.units.width);
    right_ = units(into.mcus.left + into.mcus.width, per_mcu.width, scan.units.width);
  }

  bool walk(std::span<RowStart> rows) {
    if (!build_tables()) return false;
    bit_ = stream_.interval_start(scan_.first_interval);
    for (int row = 0; row < scan_.units.height; ++row) {
      rows[row] = save();
      if (!decode_row(row, scan_.units.width)) return false;
    }
    return stream_.is_spent(bit_, interval_of(scan_.units.height * scan_.units.width - 1));
  }

  bool seek(std::span<const RowStart> rows) {
    if (!build_tables()) return false;
    for (int row = top_; row < bottom_; ++row) {
      restore(rows[row]);
      if (bit_ > end_bit_ || !decode_row(row, right_)) return false;
    }
    return true;
  }

 private:
  bool is_dc() const { return scan_.first == 0; }

  bool build_tables() {
    for (int part = 0; part < scan_.part_count && !(is_dc() && scan_.refines); ++part) {
      if (!tables_[part].build(scan_, scan_.parts[part].table)) return false;
    }
    return true;
  }

  RowStart save() const {
    std::uint64_t state = ended_blocks_;
    for (unsigned part = 0; is_dc() && part < kMaxComponents; ++part) {
      state |= static_cast<std::uint64_t>(predictors_[part] + kPredictorBias)
               << (part * kPredictorBits);
    }
    return state << kPositionBits | bit_;
  }

  void restore(RowStart start) {
    bit_ = start % (std::uint64_t{1} << kPositionBits);
    std::uint64_t state = start >> kPositionBits;
    ended_blocks_ = static_cast<std::uint16_t>(state);
    for (int& predictor : predictors_) {
      predictor = static_cast<int>(state % (1U << kPredictorBits)) - kPredictorBias;
      state >>= kPredictorBits;
    }
  }

  std::size_t interval_of(int unit) const {
    return scan_.first_interval + (scan_.restart_interval > 0 ? unit / scan_.restart_interval : 0);
  }

  bool restart(int unit) {
    bit_ = round_up<std::uint64_t>(bit_, 8);
    predictors_ = {};
    ended_blocks_ = 0;
    return bit_ == stream_.interval_start(interval_of(unit));
  }

  /// In stretches that have no restart, and are wanted throughout or not at all.
  bool decode_row(int row, int row_end) {
    const bool has_wanted = row >= top_ && row < bottom_;
    for (int first = 0; first < row_end;) {
      const bool is_wanted = has_wanted && first >= left_ && first < right_;
      int end = row_end;
      if (has_wanted && first < right_) end = is_wanted ? right_ : left_;
      if (const int interval = scan_.restart_interval; interval > 0) {
        const int unit = row * scan_.units.width + first;
        if (unit % interval == 0 && !restart(unit)) return false;
        end = std::min(end, first + interval - unit % interval);
      }
      if (!(is_wanted ? decode<true>(row, first, end) : decode<false>(row, first, end)))
        return false;
      first = end;
    }
    return true;
  }

  template <bool kIsWanted>
  bool decode(int row, int first, int end) {
    if (is_dc()) return decode_dc<kIsWanted>(row, first, end);
    return scan_.refines ? refine_ac<kIsWanted>(row, first, end)
                         : decode_ac<kIsWanted>(row, first, end);
  }

  /// The wanted blocks of a row of units: a unit's first, or else its MCU's.
  struct BlockRow {
    Block* first;
    unsigned left;
    unsigned halves;  ///< One if two units share an MCU, or else zero.
    unsigned mcu_blocks;

    HWY_INLINE Block* at(unsigned column) const {
      return first + std::size_t{(column - left) >> halves} * mcu_blocks + (column & halves);
    }
  };

  BlockRow block_row(int row) const {
    const auto [down, across] = scan_.units_per_mcu;
    const std::ptrdiff_t mcu = std::ptrdiff_t{row / down - into_.mcus.top} * into_.mcus.width;
    const int block = scan_.part_count > 1 ? 0 : frame_.first_block_of(scan_.parts[0].component);
    return {into_.blocks + mcu * frame_.mcu_blocks() + (block + row % down * across),
            static_cast<unsigned>(left_), static_cast<unsigned>(across - 1),
            static_cast<unsigned>(frame_.mcu_blocks())};
  }

  std::uint64_t* nonzero_row(int row) const {
    const std::ptrdiff_t rows_before =
        frame_.mcus().height * frame_.first_block_of(scan_.parts[0].component) +
        row * scan_.units_per_mcu.width;
    return into_.nonzero + rows_before * frame_.mcus().width;
  }

  template <bool kIsWanted>
  HWY_NOINLINE bool decode_dc(int row, int first, int end) {
    struct Member {
      int part;
      int block;
    };
    std::array<Member, kMaxMcuBlocks> members = {};  // Of a unit.
    std::size_t count = scan_.part_count > 1 ? 0 : 1;
    for (int part = 0; scan_.part_count > 1 && part < scan_.part_count; ++part) {
      const int component = scan_.parts[part].component;
      for (int block = frame_.first_block_of(component);
           block < frame_.first_block_of(component + 1); ++block) {
        members[count++] = {part, block};
      }
    }
    if (!kIsWanted && scan_.refines) return (bit_ += count * (end - first)) <= end_bit_;

    const BlockRow blocks = kIsWanted ? block_row(row) : BlockRow{};
    const int weight = 1 << scan_.low_bit;
    BitReader reader(stream_.data(), bit_);
    for (int column = first; column < end; ++column) {
      for (const auto [part, block] : std::span(members).first(count)) {
        int value = 0;
        if (scan_.refines) {
          value = static_cast<int>(reader.peek(1, 1));
          reader.skip(1);
        } else {
          const Symbol symbol = tables_[part].next(reader);
          value = predictors_[part] +=
              extend(static_cast<int>(reader.peek(symbol.bits, symbol.size)), symbol.size);
          if (symbol.bits == 0 || value < -kPredictorBias || value >= kPredictorBias) return false;
          reader.skip(symbol.bits);
        }
        if constexpr (kIsWanted) {
          std::int16_t& dc = blocks.at(column)[block].slots[0];
          dc = static_cast<std::int16_t>(dc + value * weight);
        }
      }
      if (reader.bit() > end_bit_) return false;
    }
    bit_ = reader.bit();
    return true;
  }

  /// The number of blocks that an end of band ends, with the present one.
  static HWY_INLINE unsigned take_end_of_band(BitReader& reader, const Symbol& symbol) {
    const auto blocks = (1U << symbol.size) + reader.peek(symbol.bits, symbol.size);
    reader.skip(symbol.bits);
    return blocks;
  }

  template <bool kIsWanted>
  HWY_NOINLINE bool decode_ac(int row, int first, int end) {
    const BlockRow blocks = kIsWanted ? block_row(row) : BlockRow{};
    std::uint64_t* nonzero = nonzero_row(row);
    const std::size_t last = scan_.last;
    const int weight = 1 << scan_.low_bit;
    BitReader reader(stream_.data(), bit_);
    int column = first + static_cast<int>(ended_blocks_);
    while (column < end) {
      Block* block = kIsWanted ? blocks.at(column) : nullptr;
      std::uint64_t& mask = nonzero[column];
      std::uint64_t added = 0;
      for (std::size_t at = scan_.first - 1;;) {
        const Symbol& symbol = tables_[0].next(reader);
        if (symbol.advance == 0) {
          if (symbol.bits == 0) return false;
          column += static_cast<int>(take_end_of_band(reader, symbol));
          break;
        }
        at += symbol.advance;
        if (HWY_UNLIKELY(at > last)) return false;
        added |= std::uint64_t{symbol.is_nonzero} << at;
        const auto stored = static_cast<int>(reader.peek(symbol.bits, symbol.size));
        reader.skip(symbol.bits);
        if constexpr (kIsWanted) {
          block->slots[kZigzagSlots[at]] =
              static_cast<std::int16_t>(extend(stored, symbol.size) * weight);
        }
        if (at == last) {
          ++column;
          break;
        }
      }
      mask |= added;
      if (reader.bit() > end_bit_) return false;
    }
    ended_blocks_ = column - end;
    bit_ = reader.bit();
    return true;
  }

  /// Skips `skipped` bits, and appends the next `count` to `corrections`.
  static HWY_INLINE void take_corrections(BitReader& reader, unsigned skipped, unsigned count,
                                          std::uint64_t& corrections) {
    while (HWY_UNLIKELY(skipped + count > BitReader::kMostSkip)) {
      const unsigned some = BitReader::kMostSkip - skipped;
      corrections = corrections << some | reader.peek(BitReader::kMostSkip, some);
      reader.skip(BitReader::kMostSkip);
      skipped = 0;
      count -= some;
    }
    corrections = corrections << count | reader.peek(skipped + count, count);
    reader.skip(skipped + count);
  }

  /// Each coefficient in `mask` has a bit in `corrections`, the last one lowest. A bit that is set
  /// moves it away from zero.
  static HWY_INLINE void correct(Block& block, std::uint64_t mask, std::uint64_t corrections,
                                 int weight) {
    corrections <<= static_cast<unsigned>(64 - __builtin_popcountll(mask)) % 64;
    for (; corrections != 0; corrections <<= 1U, mask &= mask - 1) {
      std::int16_t& value = block.slots[kZigzagSlots[__builtin_ctzll(mask)]];
      const int step = static_cast<int>(corrections >> 63U) * weight;
      value = static_cast<std::int16_t>(value + (value >> 15 | 1) * step);
    }
  }

  /// A run counts only the coefficients that are still zero. Each of the others that it passes has
  /// a correction bit, which follows the symbol.
  template <bool kIsWanted>
  HWY_NOINLINE bool refine_ac(int row, int first, int end) {
    const BlockRow blocks = kIsWanted ? block_row(row) : BlockRow{};
    std::uint64_t* nonzero = nonzero_row(row);
    const std::size_t band_start = scan_.first;
    const std::size_t last = scan_.last;
    const std::uint64_t band =
        (~std::uint64_t{0} << band_start) & (~std::uint64_t{0} >> (63 - last));
    const int weight = 1 << scan_.low_bit;
    BitReader reader(stream_.data(), bit_);
    unsigned ended = ended_blocks_;
    for (int column = first; column < end; ++column) {
      Block* block = kIsWanted ? blocks.at(column) : nullptr;
      const std::uint64_t old = nonzero[column] & band;
      std::uint64_t corrections = 0;
      unsigned passed = 0;  // Of the old ones.
      if (ended == 0) {
        std::array<std::uint8_t, kBlockLength> zeros;
        const std::size_t zero_count = list_set_bits(band & ~old, zeros.data());
        std::uint64_t added = 0;
        for (std::size_t zero = -1, at = 0; at < last;) {
          const Symbol& symbol = tables_[0].next(reader);
          if (symbol.advance == 0) {
            if (symbol.bits == 0) return false;
            ended = take_end_of_band(reader, symbol);
            break;
          }
          zero += symbol.advance;
          if (HWY_UNLIKELY(zero >= zero_count)) return false;
          at = zeros[zero];
          added |= std::uint64_t{symbol.is_nonzero} << at;
          const unsigned bits = symbol.bits;
          if constexpr (kIsWanted) {
            const int value = extend(static_cast<int>(reader.peek(bits, symbol.size)), symbol.size);
            block->slots[kZigzagSlots[at]] = static_cast<std::int16_t>(value * weight);
          }
          const unsigned count = at - (band_start + zero + passed);
          passed += count;
          take_corrections(reader, bits, count, corrections);
        }
        nonzero[column] |= added;
      }
      ended -= ended > 0 ? 1 : 0;
      take_corrections(reader, 0, __builtin_popcountll(old) - passed, corrections);
      if constexpr (kIsWanted) correct(*block, old, corrections, weight);
      if (reader.bit() > end_bit_) return false;
    }
    ended_blocks_ = ended;
    bit_ = reader.bit();
    return true;
  }

  const Scan& scan_;
  const Bitstream& stream_;
  const Coefficients& into_;
  const Frame& frame_;
  std::uint64_t end_bit_ = 8 * std::uint64_t{stream_.size()};
  // The wanted units.
  int top_;
  int bottom_;
  int left_;
  int right_;

  std::uint64_t bit_ = 0;
  unsigned ended_blocks_ = 0;  // That are left of an end-of-band run.
  std::array<int, kMaxComponents> predictors_ = {};
  std::array<SymbolTable, kMaxComponents> tables_;
};

bool walk_whole_scan(const Scan& scan, const Bitstream& stream, const Coefficients& into,
                     std::span<RowStart> rows) {
  return ScanDecoder(scan, stream, into).walk(rows);
}

bool seek_wanted_rows(const Scan& scan, const Bitstream& stream, const Coefficients& into,
                      std::span<const RowStart> rows) {
  return ScanDecoder(scan, stream, into).seek(rows);
}

}  // namespace feedline::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedline::jpeg {

HWY_EXPORT(walk_whole_scan);
HWY_EXPORT(seek_wanted_rows);

bool walk_scan(const Scan& scan, const Bitstream& stream, const Coefficients& into,
               std::span<RowStart> rows) {
  return HWY_DYNAMIC_DISPATCH(walk_whole_scan)(scan, stream, into, rows);
}

bool seek_in_scan(const Scan& scan, const Bitstream& stream, const Coefficients& into,
                  std::span<const RowStart> rows) {
  return HWY_DYNAMIC_DISPATCH(seek_wanted_rows)(scan, stream, into, rows);
}

}  // namespace feedline::jpeg
#endif
