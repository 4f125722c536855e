#pragma once

#include <algorithm>
#include <cstdint>

namespace feedline::detail {

/// One rank's part of a step. Positions count from the step's first.
struct Deal {
  std::int64_t first = 0;
  std::int64_t rows = 0;
  std::int64_t taken = 0;  ///< By all ranks together. A row from there on only fills its batch.
};

/// Deals out the next step of the `left` samples of an epoch, so that ranks take equal steps. A
/// rank gets a filling row only if there is no way to give it a real one.
constexpr Deal deal(std::int64_t left, std::int64_t batch_size, int rank, int world_size) {
  std::int64_t taken = std::min(left, batch_size * world_size);
  // If the last step would have too few to go round, it shares with the one before it.
  if (left > taken && left - taken < world_size && batch_size > 1) taken = left - left / 2;
  if (taken < world_size) return {rank, 1, taken};
  const std::int64_t each = taken / world_size;
  const std::int64_t spare = taken % world_size;
  return {rank * each + std::min<std::int64_t>(rank, spare), each + (rank < spare ? 1 : 0), taken};
}

}  // namespace feedline::detail
