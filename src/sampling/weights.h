#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace feedline {

/// Draws indices in proportion to their weights, each in constant time. Immutable. Saved states
/// depend on its exact draws.
class Weights {
 public:
  /// Throws ConfigError unless each is finite and not negative, and one is positive.
  explicit Weights(std::span<const double> weights);

  /// A pure function of `key`. An index of weight zero is never drawn.
  std::int64_t draw(std::uint64_t key) const;
  /// Never zero.
  std::uint64_t fingerprint() const { return fingerprint_; }

 private:
  struct Cell {
    double own_share;
    std::int64_t alias;  // Gets the rest of the cell.
  };

  std::vector<Cell> cells_;
  std::uint64_t fingerprint_ = 0;
};

}  // namespace feedline
