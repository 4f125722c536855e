#pragma once

#include <array>
#include <cstdint>

namespace feedline {

/// A pseudo-random bijection on [0, size) that is computed, not stored, so that any position of
/// any epoch costs the same few nanoseconds. Saved states depend on its exact values.
class Permutation {
 public:
  Permutation(std::int64_t size, std::uint64_t key);

  std::int64_t operator()(std::int64_t position) const;

 private:
  std::uint64_t encrypt(std::uint64_t value) const;

  std::uint64_t size_;
  unsigned low_bits_;
  unsigned high_bits_;
  std::array<std::uint64_t, 8> round_keys_{};
};

}  // namespace feedline
