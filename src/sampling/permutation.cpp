// A Feistel network permutes the integers of some bit width. Applying it again until the result
// falls below the size ("cycle walking") restricts it to [0, size), in two tries on average.
#include "sampling/permutation.h"

#include <algorithm>
#include <bit>

#include "feedline/random.h"

namespace feedline {
namespace {

// Halves of only a bit or two give too few round functions to mix a tiny data set evenly.
constexpr unsigned kMinBits = 8;

constexpr std::uint64_t mask(unsigned bits) {
  return (std::uint64_t{1} << bits) - 1;
}

}  // namespace

Permutation::Permutation(std::int64_t size, std::uint64_t key) : size_(size) {
  const unsigned bits = std::max(kMinBits, static_cast<unsigned>(std::bit_width(size_ - 1)));
  low_bits_ = bits / 2;
  high_bits_ = bits - low_bits_;
  Rng rng(key);
  for (std::uint64_t& round_key : round_keys_) round_key = rng.bits();
}

std::int64_t Permutation::operator()(std::int64_t position) const {
  std::uint64_t value = encrypt(position);
  while (value >= size_) value = encrypt(value);
  return static_cast<std::int64_t>(value);
}

std::uint64_t Permutation::encrypt(std::uint64_t value) const {
  std::uint64_t low = value & mask(low_bits_);
  std::uint64_t high = value >> low_bits_;
  for (std::size_t round = 0; round < round_keys_.size(); round += 2) {
    high ^= scramble(low ^ round_keys_[round]) & mask(high_bits_);
    low ^= scramble(high ^ round_keys_[round + 1]) & mask(low_bits_);
  }
  return (high << low_bits_) | low;
}

}  // namespace feedline
