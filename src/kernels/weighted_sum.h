#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace feedline {

/// The weighted mean of several images, which come one at a time.
class WeightedSum {
 public:
  /// More would leave the sums too few bits.
  static constexpr int kMostTerms = 128;

  WeightedSum(std::size_t bytes, int terms);

  /// The weights of all the terms add up to 1.
  void add(const std::uint8_t* levels, double weight);
  /// Rounds down, after an error of less than `terms` / 128. Where all terms agree, it is exact.
  void write(std::uint8_t* levels) const;

 private:
  std::vector<std::uint16_t> sums_;  // With 8 fractional bits.
  double total_weight_ = 0;
};

}  // namespace feedline
