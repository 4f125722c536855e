#pragma once

#include <cstdint>

#include "sampling/permutation.h"

namespace feedline {

/// A pseudo-random bijection on [0, size) for storage that seeks slowly: it reads many runs of
/// neighbouring samples side by side, each from front to back. Like a Permutation it is computed,
/// and saved states depend on its exact values, and so on these two numbers.
class BlockShuffle {
 public:
  static constexpr std::int64_t kRunLength = 64;
  static constexpr std::int64_t kOpenRuns = 256;

  BlockShuffle(std::int64_t size, std::uint64_t key);

  std::int64_t operator()(std::int64_t position) const;

 private:
  std::int64_t place_on_tape(std::int64_t position) const;
  std::int64_t sample_at(std::int64_t place) const;

  std::int64_t size_;
  std::int64_t whole_runs_;
  Permutation runs_;
  std::int64_t shift_;
  std::uint64_t rounds_key_;
  std::uint64_t lanes_key_;
};

}  // namespace feedline
