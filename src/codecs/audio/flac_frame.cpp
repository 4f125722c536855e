// Sums are unsigned, so that a damaged frame only wraps around before its checksum fails.
#include "codecs/audio/flac_frame.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>
#include <utility>

namespace feedline {
namespace {

std::uint64_t load_word(const char* bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof(word));
  return __builtin_bswap64(word);
}

std::uint8_t header_checksum(std::string_view bytes) {
  unsigned sum = 0;
  for (const unsigned char byte : bytes) {
    sum ^= byte;
    for (int bit = 0; bit < 8; ++bit) sum = sum << 1U ^ ((sum & 0x80U) != 0 ? 0x107U : 0U);
  }
  return sum;
}

/// Row n has the CRC-16 of a byte that n zeros follow.
constexpr auto kFrameChecksums = [] {
  std::array<std::array<std::uint16_t, 256>, 16> table = {};
  for (unsigned byte = 0; byte < 256; ++byte) {
    unsigned sum = byte << 8U;
    for (auto& row : table) {
      for (int bit = 0; bit < 8; ++bit) sum = sum << 1U ^ ((sum & 0x8000U) != 0 ? 0x18005U : 0U);
      row[byte] = sum;
    }
  }
  return table;
}();

std::uint16_t frame_checksum(std::string_view bytes) {
  const auto* at = reinterpret_cast<const std::uint8_t*>(bytes.data());
  const std::uint8_t* const end = at + bytes.size();
  unsigned sum = 0;
  for (; end - at >= 16; at += 16) {
    unsigned next = 0;
#pragma GCC unroll 14
    for (int n = 2; n < 16; ++n) next ^= kFrameChecksums[15 - n][at[n]];
    sum = next ^ kFrameChecksums[15][at[0] ^ sum >> 8U] ^ kFrameChecksums[14][at[1] ^ (sum & 255U)];
  }
  for (; at != end; ++at) sum = (sum << 8U & 0xffffU) ^ kFrameChecksums[0][*at ^ sum >> 8U];
  return sum;
}

/// Reads from the highest bit down. Past the end it gives ones, so that every code ends.
class FlacBits {
 public:
  explicit FlacBits(std::string_view bytes) : bytes_(bytes) {}

  std::size_t whole_bytes() const { return (position_ + 7) / 8; }
  bool has_overrun() const { return whole_bytes() > bytes_.size(); }

  /// Up to 32 bits.
  std::uint32_t take(unsigned bits) {
    const std::uint64_t word = peek();
    position_ += bits;
    return word >> 1U >> (63 - bits);
  }

  std::int32_t take_signed(unsigned bits) {
    return bits == 0 ? 0 : static_cast<std::int32_t>(take(bits) << (32 - bits)) >> (32 - bits);
  }

  /// Counts the zeros before a one.
  std::uint32_t take_unary() {
    for (std::uint32_t zeros = 0;; zeros += 32, position_ += 32) {
      const auto run = static_cast<unsigned>(std::countl_zero(peek()));
      if (run >= 32) continue;
      position_ += run + 1;
      return zeros + run;
    }
  }

  /// Fills `numbers` from Rice codes. Each peek serves kGroup codes, unless they are too long.
  template <int kGroup>
  [[gnu::always_inline]] void take_rice(unsigned bits, std::span<std::int32_t> numbers) {
    const auto unfold = [](std::uint32_t code) {
      return static_cast<std::int32_t>(code >> 1U ^ (0U - (code & 1U)));
    };
    std::int32_t* to = numbers.data();
    std::int32_t* const end = to + numbers.size();
    while (to != end) {
      std::size_t position = position_;
      for (; end - to >= kGroup && position / 8 + 8 <= bytes_.size(); to += kGroup) {
        std::uint64_t word = load_word(bytes_.data() + position / 8) << (position % 8);
        unsigned used = 0;
#pragma GCC unroll 4
        for (int n = 0; n < kGroup; ++n) {
          const auto zeros = static_cast<unsigned>(std::countl_zero(word));
          // The one that ends the zeros is taken along with the low bits, and allowed for.
          to[n] = unfold((word << (zeros & 63U) >> (63 - bits)) + ((zeros - 1) << bits));
          word = word << (bits + 1) << (zeros & 63U);
          used += zeros + bits + 1;
        }
        if (used > kSureBits) break;
        position += used;
      }
      position_ = position;
      if (to == end) break;
      const std::uint32_t high = take_unary();
      *to++ = unfold(high << bits | take(bits));
    }
  }

 private:
  static constexpr unsigned kSureBits = 57;

  std::uint64_t peek() const {
    const std::size_t at = std::min(position_ / 8, bytes_.size());
    if (at + 8 <= bytes_.size()) return load_word(bytes_.data() + at) << (position_ % 8);
    std::array<char, 8> padded;
    padded.fill('\xff');
    bytes_.copy(padded.data(), padded.size(), at);
    return load_word(padded.data()) << (position_ % 8);
  }

  std::string_view bytes_;
  std::size_t position_ = 0;
};

struct Predictor {
  int order = 0;
  int shift = 0;
  std::array<std::int32_t, 32> weights = {};  ///< The first is the latest sample's.
};

[[gnu::always_inline]] inline bool take_residuals(FlacBits& bits, int order,
                                                  std::span<std::int32_t> samples) {
  const unsigned method = bits.take(2);
  const unsigned splits = bits.take(4);
  const std::size_t size = samples.size() >> splits;
  if (method > 1 || size << splits != samples.size() || std::cmp_less(size, order)) return false;
  for (std::size_t at = 0; at < samples.size() && !bits.has_overrun(); at += size) {
    const std::span<std::int32_t> part = samples.subspan(at, size).subspan(at == 0 ? order : 0);
    const unsigned low_bits = bits.take(4 + method);
    if (low_bits == (16U << method) - 1) {
      const unsigned width = bits.take(5);
      for (std::int32_t& number : part) number = bits.take_signed(width);
    } else if (low_bits <= 10) {
      bits.take_rice<4>(low_bits, part);
    } else {
      bits.take_rice<2>(low_bits, part);
    }
  }
  return true;
}

/// Turns residuals into samples. An order of zero stands for any.
template <int kOrder>
[[gnu::always_inline]] inline void predict(const Predictor& predictor,
                                           std::span<std::int32_t> samples) {
  const int order = kOrder > 0 ? kOrder : predictor.order;
  const int shift = predictor.shift;
  std::array<std::int64_t, 32> weights;
  std::ranges::copy(predictor.weights, weights.begin());
  // Each sample waits only for the last term, which never passes through memory.
  std::int32_t latest = samples[order - 1];
  for (std::int32_t* at = samples.data() + order; at != samples.data() + samples.size(); ++at) {
    std::int64_t sum = 0;
#pragma GCC unroll 12
    for (int n = order - 1; n > 0; --n) sum += weights[n] * at[-1 - n];
    asm("" : "+r"(sum));  // Or the compiler may add the last term first.
    *at = latest = static_cast<std::int32_t>(*at + ((sum + weights[0] * latest) >> shift));
  }
}

template <int... kOrders>
[[gnu::always_inline]] inline void predict_any(const Predictor& predictor,
                                               std::span<std::int32_t> samples) {
  if (((predictor.order == kOrders && (predict<kOrders>(predictor, samples), true)) || ...)) return;
  if (predictor.order > 0) predict<0>(predictor, samples);
}

[[gnu::always_inline]] inline bool take_channel(FlacBits& bits, unsigned width,
                                                std::span<std::int32_t> samples) {
  static constexpr std::array<std::array<std::int32_t, 4>, 5> kFixedWeights = {
      {{}, {1}, {2, -1}, {3, -3, 1}, {4, -6, 4, -1}}};
  const auto type = static_cast<int>(bits.take(7));
  const unsigned wasted = bits.take(1) != 0 ? bits.take_unary() + 1 : 0;
  if (wasted >= width) return false;
  width -= wasted;
  if (type == 0) {
    std::ranges::fill(samples, bits.take_signed(width));
  } else if (type == 1) {
    for (std::int32_t& sample : samples) sample = bits.take_signed(width);
  } else {
    const bool is_fixed = type >= 8 && type <= 12;
    Predictor predictor = {is_fixed ? type - 8 : type - 31};
    if ((!is_fixed && type / 32 != 1) || predictor.order > std::ssize(samples)) return false;
    for (std::int32_t& sample : samples.first(predictor.order)) sample = bits.take_signed(width);
    if (is_fixed) {
      std::ranges::copy(kFixedWeights[predictor.order], predictor.weights.begin());
    } else {
      const unsigned precision = bits.take(4) + 1;
      predictor.shift = bits.take_signed(5);
      if (precision == 16 || predictor.shift < 0) return false;
      for (int n = 0; n < predictor.order; ++n) predictor.weights[n] = bits.take_signed(precision);
    }
    if (!take_residuals(bits, predictor.order, samples)) return false;
    predict_any<1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12>(predictor, samples);
  }
  if (wasted == 0) return true;
  for (std::int32_t& sample : samples) sample = static_cast<std::int32_t>((0U + sample) << wasted);
  return true;
}

#ifdef __x86_64__
[[gnu::target("avx2,bmi,bmi2,lzcnt,movbe")]] bool take_channel_with_avx2(
    FlacBits& bits, unsigned width, std::span<std::int32_t> samples) {
  return take_channel(bits, width, samples);
}
#endif

bool take_channel_quickly(FlacBits& bits, unsigned width, std::span<std::int32_t> samples) {
#ifdef __x86_64__
  // Every processor with these two has the others.
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
    return take_channel_with_avx2(bits, width, samples);
  }
#endif
  return take_channel(bits, width, samples);
}

/// How two channels are stored. A side is left less right, and has one more bit.
enum StereoCoding : std::uint8_t { kLeftSide = 8, kSideRight, kMidSide };

void restore_stereo(unsigned coding, std::span<std::int32_t> samples) {
  const std::size_t size = samples.size() / 2;
  auto* first = reinterpret_cast<std::uint32_t*>(samples.data());
  std::uint32_t* second = first + size;
  if (coding == kLeftSide) {
    for (std::size_t n = 0; n < size; ++n) second[n] = first[n] - second[n];
  } else if (coding == kSideRight) {
    for (std::size_t n = 0; n < size; ++n) first[n] += second[n];
  } else {
    for (std::size_t n = 0; n < size; ++n) {
      const std::uint32_t side = second[n];
      second[n] = first[n] - static_cast<std::uint32_t>(static_cast<std::int32_t>(side) >> 1);
      first[n] = second[n] + side;
    }
  }
}

/// It is coded as UTF-8 is. Negative if it is not.
std::int64_t take_frame_number(FlacBits& bits) {
  const auto lead = static_cast<std::uint8_t>(bits.take(8));
  const int bytes = std::countl_one(lead);
  if (bytes == 1 || bytes == 8) return -1;
  std::int64_t number = lead & (0x7fU >> static_cast<unsigned>(bytes));
  for (int n = 1; n < bytes; ++n) {
    if (bits.take(2) != 2) return -1;
    number = number * 64 + bits.take(6);
  }
  return number;
}

int take_block_size(FlacBits& bits, unsigned code) {
  if (code == 6 || code == 7) return static_cast<int>(bits.take(code == 6 ? 8 : 16)) + 1;
  if (code < 2) return static_cast<int>(code) * 192;
  return static_cast<int>(code < 6 ? 144U << code : 1U << code);
}

}  // namespace

std::optional<FlacFrame> decode_flac_frame(const FlacStream& stream, std::string_view bytes,
                                           std::vector<std::int32_t>& samples) {
  static constexpr std::array kWidths = {0, 8, 12, -1, 16, 20, 24, 32};
  FlacBits bits(bytes);
  if (bits.take(15) != 0x7ffc) return std::nullopt;
  const bool counts_samples = bits.take(1) != 0;
  const unsigned size_code = bits.take(4);
  const unsigned rate_code = bits.take(4);
  const unsigned coding = bits.take(4);
  const int width = kWidths[bits.take(3)];
  const bool is_reserved = bits.take(1) != 0 || rate_code == 15 || coding > kMidSide;
  const std::int64_t number = take_frame_number(bits);
  const int size = take_block_size(bits, size_code);
  if (rate_code >= 12) bits.take(rate_code == 12 ? 8 : 16);
  bits.take(8);
  if (is_reserved || number < 0 || size == 0 || size > stream.largest_block ||
      (width != 0 && width != stream.bits) ||
      std::cmp_not_equal(coding < kLeftSide ? coding + 1 : 2, stream.channels) ||
      header_checksum(bytes.substr(0, bits.whole_bytes())) != 0) {
    return std::nullopt;
  }

  samples.resize(static_cast<std::size_t>(size) * stream.channels);
  for (std::size_t channel = 0; std::cmp_less(channel, stream.channels); ++channel) {
    const bool is_side = coding >= kLeftSide && channel == (coding == kSideRight ? 0 : 1);
    if (!take_channel_quickly(bits, stream.bits + (is_side ? 1 : 0),
                              std::span(samples).subspan(channel * size, size))) {
      return std::nullopt;
    }
  }
  const std::size_t end = bits.whole_bytes() + 2;
  if (end > bytes.size() || frame_checksum(bytes.substr(0, end)) != 0) return std::nullopt;
  if (coding >= kLeftSide) restore_stereo(coding, samples);
  return FlacFrame{counts_samples ? number : number * stream.largest_block, size, end};
}

}  // namespace feedline
