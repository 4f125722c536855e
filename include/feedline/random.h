#pragma once

#include <cstdint>

namespace feedline {

/// SplitMix64's output function: a bijection in which every input bit affects every output bit.
constexpr std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebU;
  return x ^ (x >> 31U);
}

/// An independent key for each pair. Unlike a sum, it tells (1, 0) from (0, 1).
constexpr std::uint64_t derive_key(std::uint64_t key, std::uint64_t counter) {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15U;
  return scramble(scramble(key + kGoldenRatio) + (counter + 1) * kGoldenRatio);
}

/// A counter-based generator: its n-th draw is a function of the key and n. The distributions are
/// ours because the standard library's differ between implementations, and saved runs must replay.
class Rng {
 public:
  explicit constexpr Rng(std::uint64_t key) : key_(key) {}

  constexpr std::uint64_t bits() { return derive_key(key_, counter_++); }

  /// In [low, high).
  double uniform(double low = 0.0, double high = 1.0);
  /// In [low, high], both included.
  std::int64_t integer(std::int64_t low, std::int64_t high);
  /// True with probability `p`.
  bool chance(double p) { return uniform() < p; }
  /// With mean 0 and deviation 1.
  double normal();
  /// Both shapes are positive.
  double beta(double alpha, double beta);

 private:
  double log_of_gamma(double shape);

  std::uint64_t key_;
  std::uint64_t counter_ = 0;
};

}  // namespace feedline
