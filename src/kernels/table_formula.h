#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace feedline {

/// Arithmetic that gives a table's 256 floats bit for bit, in half the time of looking them up:
/// (level * first + offset) * second, rounded after each operation. A factor is the sum of two
/// floats, so that it can also stand for a division.
struct TableFormula {
  struct Factor {
    float high;
    float low;
  };

  /// write() takes whole multiples of so many levels, which fill a cache line.
  static constexpr std::size_t kStep = 16;

  /// Finds one for the usual ways to normalise, and proves it on every level.
  static std::optional<TableFormula> fit(std::span<const float, 256> table);

  /// `output` starts on a cache line. The writes bypass the cache: see finish_bypassing_writes().
  void write(std::span<const std::uint8_t> levels, bool is_reversed, float* output) const;

  Factor first;
  float offset;
  Factor second;
};

}  // namespace feedline
